// From each C++ type that a binding may return, or pass on, to a JavaScript value.
#pragma once

#include <string_view>
#include <vector>

#include "value.h"

namespace parapet::detail {

template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <typename T>
napi_status WriteArray(napi_env env, const std::vector<T>& elements, napi_value* out);

// Runs no JavaScript.
template <typename T>
PARAPET_INLINE napi_status Write(napi_env env, const T& value, napi_value* out) {
  if constexpr (std::derived_from<T, Value>) {
    *out = value.raw();
    return napi_ok;
  } else if constexpr (std::is_same_v<T, bool>) {
    return napi_get_boolean(env, value, out);
  } else if constexpr (std::is_null_pointer_v<T>) {
    return napi_get_null(env, out);
  } else if constexpr (Integer<T>) {
    if constexpr (kLargest<T> <= INT32_MAX) return napi_create_int32(env, value, out);
    if constexpr (!kIsWide<T>) return napi_create_uint32(env, value, out);
    if (FitsInNumber(value)) return napi_create_int64(env, static_cast<int64_t>(value), out);
    return std::is_signed_v<T> ? napi_create_bigint_int64(env, static_cast<int64_t>(value), out)
                               : napi_create_bigint_uint64(env, static_cast<uint64_t>(value), out);
  } else if constexpr (std::is_floating_point_v<T>) {
    return napi_create_double(env, static_cast<double>(value), out);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    if constexpr (std::is_pointer_v<T>) {
      if (value == nullptr) return napi_get_null(env, out);
    }
    const std::string_view text = value;
    return napi_create_string_utf8(env, text.empty() ? "" : text.data(), text.size(), out);
  } else if constexpr (kIsOptional<T>) {
    return value ? Write(env, *value, out) : napi_get_undefined(env, out);
  } else {
    static_assert(kIsVector<T>, "This type has no JavaScript form.");
    return WriteArray(env, value, out);
  }
}

// Elements are defined and not assigned, so that no setter on Array.prototype runs.
template <typename T>
napi_status WriteArray(napi_env env, const std::vector<T>& elements, napi_value* out) {
  napi_status status = napi_create_array(env, out);
  for (size_t index = 0; index < elements.size() && status == napi_ok; ++index) {
    const std::string key = std::to_string(index);
    napi_property_descriptor element = DataProperty(key.c_str());
    status = Write<T>(env, elements[index], &element.value);
    if (status == napi_ok) status = napi_define_properties(env, *out, 1, &element);
  }
  return status;
}

template <typename T>
Result<napi_value> ToValue(napi_env env, const T& value) {
  napi_value written = nullptr;
  PARAPET_TRY(Check(env, Write(env, value, &written)));
  return written;
}

}  // namespace parapet::detail
