// JavaScript classes whose instances own a native object.
#pragma once

#include <initializer_list>
#include <memory>

#include "bind.h"

namespace parapet {

namespace detail {

template <auto kCreate, typename... P>
napi_value Construct(napi_env env, napi_callback_info info, Types<P...>) {
  napi_value target = nullptr;
  if (napi_get_new_target(env, info, &target) != napi_ok || target == nullptr) {
    return Throw(env, TypeError("The class must be called with new", "ERR_CONSTRUCT_CALL_REQUIRED"));
  }
  const auto construct = [](This<Object> self, P... arguments) -> Result<Object> {
    PARAPET_TRY(native, Attempt(kCreate, std::forward<P>(arguments)...));
    PARAPET_TRY(self->Wrap(std::move(native)));
    return *self;
  };
  return Enter(env, info, construct, Types<This<Object>, P...>{});
}

}  // namespace detail

template <auto kFunction>
[[nodiscard]] napi_property_descriptor Method(const char* name) {
  return {name, nullptr, Bind<kFunction>, nullptr, nullptr, nullptr, napi_default_method, nullptr};
}

template <auto kGet, auto kSet = nullptr>
[[nodiscard]] napi_property_descriptor Accessor(const char* name) {
  napi_callback set = nullptr;
  if constexpr (!std::is_null_pointer_v<decltype(kSet)>) set = Bind<kSet>;
  return {name, nullptr, nullptr, Bind<kGet>, set, nullptr, napi_configurable, nullptr};
}

// Sets `object[name]` to a class. `kCreate` is a checked function that returns a std::unique_ptr, or a
// Result of one, for the new instance to own.
template <auto kCreate>
Result<void> ExportClass(Object object, std::string_view name,
                         std::initializer_list<napi_property_descriptor> members) {
  const napi_callback construct = [](napi_env env, napi_callback_info info) {
    return detail::Construct<kCreate>(env, info, detail::ParametersOf<decltype(kCreate)>{});
  };
  napi_env env = object.env();
  napi_value constructor = nullptr;
  PARAPET_TRY(Check(env, napi_define_class(env, name.data(), name.size(), construct, nullptr, members.size(),
                                           members.begin(), &constructor)));
  return object.Set(name, Value(env, constructor));
}

}  // namespace parapet
