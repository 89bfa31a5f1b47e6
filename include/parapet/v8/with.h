// With(...).onVal(...): the callback runs only if every value has its parameter's type.
#pragma once

#include <array>
#include <utility>

#include "../detail/guard.h"
#include "convert.h"
#include "outcome.h"

namespace safeV8 {

namespace detail {

// Runs a user's callback, which returns nothing or an inner chain.
template <typename F, typename... A>
PARAPET_INLINE Outcome Run(v8::Isolate* isolate, F& callback, A&&... arguments) {
  using Returned = std::invoke_result_t<F&, A...>;
  static_assert(std::is_void_v<Returned> || std::is_convertible_v<Returned, Outcome>,
                "The callback of onVal returns nothing, or a safeV8::Outcome such as an inner chain.");
  const auto fail = [isolate](const char* message) { return Error(isolate, message); };
  return Guard<Outcome>(fail, callback, std::forward<A>(arguments)...);
}

template <typename T>
PARAPET_INLINE v8::Local<v8::Value> OrEmpty(v8::Local<T> handle) {
  return handle;
}

template <typename T>
v8::Local<v8::Value> OrEmpty(v8::MaybeLocal<T> handle) {
  return handle.FromMaybe(v8::Local<T>());
}

PARAPET_COLD v8::Local<v8::Value> Missing(v8::Isolate* isolate) {
  if (isolate->IsExecutionTerminating()) return {};
  return NewError(isolate, NotCreated());
}

PARAPET_COLD std::string Subject(v8::Isolate*, size_t index, size_t count) {
  return count == 1 ? "The value" : "Value " + std::to_string(index + 1) + " of " + std::to_string(count);
}

PARAPET_COLD std::string Subject(v8::Isolate* isolate, v8::Local<v8::Value> key) {
  std::string name;
  return Convert<std::string>::Read(isolate, key, name) == Verdict::kOk ? PropertySubject(name)
                                                                        : "The property";
}

template <typename T, typename... Place>
PARAPET_COLD v8::Local<v8::Value> Refusal(v8::Isolate* isolate, Verdict verdict, v8::Local<v8::Value> value,
                                          Place... place) {
  return NewError(isolate,
                  Mismatch(verdict, Subject(isolate, place...), Convert<T>::Expected(), Describe(value)));
}

}  // namespace detail

// `N` unchecked values, or the failure of the operation that should have produced them.
template <size_t N>
class [[nodiscard("continue the chain with onVal")]] Step {
 public:
  // `key` is the property that the value came from, if any.
  Step(v8::Isolate* isolate, std::array<v8::Local<v8::Value>, N> values, Outcome before = {},
       v8::Local<v8::Value> key = {})
      : isolate_(isolate), values_(values), before_(before), key_(key) {}

  template <typename F>
  PARAPET_INLINE Outcome onVal(F&& callback) const {
    if (before_.failed_) return before_;
    return Start(callback, detail::ParametersOf<F>{});
  }

  // An operation without a result, such as Set, needs no onVal.
  template <typename F>
    requires(N == 0)
  void onFail(F&& handle) const {
    before_.onFail(std::forward<F>(handle));
  }

  operator Outcome() const
    requires(N == 0)
  {
    return before_;
  }

 private:
  template <typename F, typename... P>
  PARAPET_INLINE Outcome Start(F& callback, detail::Types<P...> parameters) const {
    static_assert(sizeof...(P) == N, "The callback of onVal takes one parameter for each value.");
    return Check(callback, parameters);
  }

  template <typename F, typename... Checked>
  PARAPET_INLINE Outcome Check(F& callback, detail::Types<>, Checked&... checked) const {
    return detail::Run(isolate_, callback, std::move(checked)...);
  }

  template <typename F, typename P, typename... Rest, typename... Checked>
  PARAPET_INLINE Outcome Check(F& callback, detail::Types<P, Rest...>, Checked&... checked) const {
    using T = std::remove_cvref_t<P>;
    constexpr size_t kIndex = sizeof...(Checked);
    v8::Local<v8::Value> value = values_[kIndex];
    if (value.IsEmpty()) [[unlikely]] {
      return Outcome(detail::Missing(isolate_));
    }
    T converted{};
    const detail::Verdict verdict = detail::Convert<T>::Read(isolate_, value, converted);
    if (verdict != detail::Verdict::kOk) [[unlikely]] {
      if (key_.IsEmpty()) return Outcome(detail::Refusal<T>(isolate_, verdict, value, kIndex, N));
      return Outcome(detail::Refusal<T>(isolate_, verdict, value, key_));
    }
    return Check(callback, detail::Types<Rest...>{}, checked..., converted);
  }

  v8::Isolate* isolate_;
  std::array<v8::Local<v8::Value>, N> values_;
  Outcome before_;
  v8::Local<v8::Value> key_;
};

// Takes Local and MaybeLocal handles. An empty one is a failure.
template <typename... Handle>
PARAPET_INLINE Step<sizeof...(Handle)> With(v8::Isolate* isolate, Handle... values) {
  return {isolate, {detail::OrEmpty(values)...}};
}

}  // namespace safeV8
