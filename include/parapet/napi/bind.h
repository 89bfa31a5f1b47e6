// Turns a C++ function into a Node-API callback that checks the receiver and each argument against
// the function's parameters, and converts or throws what it returns.
#pragma once

#include <string>
#include <utility>

#include "env.h"

namespace parapet {

// As a parameter, the receiver: a handle type such as Object, or a class that was wrapped.
template <typename T>
class This {
 public:
  using Held = std::conditional_t<std::derived_from<T, Value>, T, T*>;

  This(detail::Checked, Held held) : held_(held) {}

  T* operator->() {
    if constexpr (std::is_pointer_v<Held>) {
      return held_;
    } else {
      return &held_;
    }
  }
  T& operator*() { return *operator->(); }

 private:
  Held held_;
};

namespace detail {

template <typename T>
inline constexpr bool kIsThis = false;
template <typename T>
inline constexpr bool kIsThis<This<T>> = true;

template <typename P>
inline constexpr bool kIsArgument =
    !kIsThis<std::remove_cvref_t<P>> && !std::is_same_v<std::remove_cvref_t<P>, Env>;

struct Frame {
  napi_env env;
  napi_value receiver;
  const napi_value* arguments;
};

template <size_t kIndex, typename F, typename... Ready>
PARAPET_INLINE napi_value Dispatch(Frame frame, F& function, Types<>, Ready&... ready) {
  auto result = Attempt(function, std::move(ready)...);
  if (!result.Ok()) [[unlikely]] {
    return Throw(frame.env, Access::TakeError(result));
  }
  if constexpr (std::is_same_v<decltype(result), Result<void>>) {
    return nullptr;
  } else {
    napi_value written;
    if (Write(frame.env, Access::TakeValue(result), &written) != napi_ok) [[unlikely]] {
      return Throw(frame.env, LastError(frame.env));
    }
    return written;
  }
}

// Out of line, so that a binding's own frame needs no room for an error.
template <typename T>
PARAPET_COLD napi_value Refuse(napi_env env, napi_value value, Verdict verdict, size_t position) {
  const auto subject = [&] {
    return position == 0 ? "The receiver" : "Argument " + std::to_string(position);
  };
  return Throw(env, Refusal<T>(env, value, verdict, subject));
}

template <typename T>
struct Wanted {
  using Type = T;
};

template <typename T>
struct Wanted<This<T>> {
  using Type = This<T>::Held;
};

template <size_t kIndex, typename F, typename P, typename... Rest, typename... Ready>
PARAPET_INLINE napi_value Dispatch(Frame frame, F& function, Types<P, Rest...>, Ready&... ready) {
  using Parameter = std::remove_cvref_t<P>;
  if constexpr (std::is_same_v<Parameter, Env>) {
    Env env(frame.env);
    return Dispatch<kIndex>(frame, function, Types<Rest...>{}, ready..., env);
  } else {
    using T = Wanted<Parameter>::Type;
    napi_value value = kIsThis<Parameter> ? frame.receiver : frame.arguments[kIndex];
    std::optional<T> read;
    const Verdict verdict = Reader<T>::Read(frame.env, value, read);
    if (verdict != Verdict::kOk || !read) [[unlikely]] {
      return Refuse<T>(frame.env, value, verdict, kIsThis<Parameter> ? 0 : kIndex + 1);
    }
    if constexpr (kIsThis<Parameter>) {
      Parameter self(Checked(), *read);
      return Dispatch<kIndex>(frame, function, Types<Rest...>{}, ready..., self);
    } else {
      return Dispatch<kIndex + 1>(frame, function, Types<Rest...>{}, ready..., *read);
    }
  }
}

template <typename F, typename... P>
PARAPET_INLINE napi_value Enter(napi_env env, napi_callback_info info, F function, Types<P...> parameters) {
  // Node-API fills in undefined for the arguments that are missing.
  constexpr size_t kCount = (size_t{0} + ... + size_t{kIsArgument<P>});
  constexpr bool kWantsReceiver = (kIsThis<std::remove_cvref_t<P>> || ...);
  size_t count = kCount;
  napi_value arguments[kCount > 0 ? kCount : 1];
  napi_value receiver = nullptr;
  // It fails only for a null `env` or `info`, which Node never passes.
  napi_get_cb_info(env, info, &count, arguments, kWantsReceiver ? &receiver : nullptr, nullptr);
  return Dispatch<0>(Frame{env, receiver, arguments}, function, parameters);
}

template <auto kFunction, typename... P>
PARAPET_INLINE napi_value EnterFunction(napi_env env, napi_callback_info info, Types<P...> parameters) {
  if constexpr (std::is_member_function_pointer_v<decltype(kFunction)>) {
    using Self = This<typename Signature<decltype(kFunction)>::Class>;
    const auto call = [](Self self, P... rest) { return ((*self).*kFunction)(std::forward<P>(rest)...); };
    return Enter(env, info, call, Types<Self, P...>{});
  } else {
    return Enter(env, info, [](P... all) { return kFunction(std::forward<P>(all)...); }, parameters);
  }
}

}  // namespace detail

// A napi_callback. A member function's receiver must wrap an object of exactly its class.
template <auto kFunction>
napi_value NAPI_CDECL Bind(napi_env env, napi_callback_info info) {
  return detail::EnterFunction<kFunction>(env, info, detail::ParametersOf<decltype(kFunction)>{});
}

// Sets `object[name]` to a checked function.
template <auto kFunction>
Result<void> Export(Object object, std::string_view name) {
  napi_env env = object.env();
  napi_value function = nullptr;
  PARAPET_TRY(
      Check(env, napi_create_function(env, name.data(), name.size(), Bind<kFunction>, nullptr, &function)));
  return object.Set(name, Value(env, function));
}

namespace detail {

inline napi_value Initialize(napi_env env, napi_value exports, Result<void> (*init)(Object)) {
  auto result = Attempt([&]() -> Result<void> {
    PARAPET_TRY(object, Value(env, exports).As<Object>());
    return init(object);
  });
  return result.Ok() ? exports : Throw(env, Access::TakeError(result));
}

}  // namespace detail

}  // namespace parapet

// Registers `parapet::Result<void> init(parapet::Object exports)` as the addon's entry point.
#define PARAPET_MODULE(init) \
  NAPI_MODULE_INIT() { return ::parapet::detail::Initialize(env, exports, init); }
