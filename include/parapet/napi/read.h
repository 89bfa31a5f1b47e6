// From a JavaScript value to each C++ type that a binding may take. No conversion runs JavaScript.
#pragma once

#include <optional>
#include <string>

#include "../detail/integers.h"
#include "status.h"

namespace parapet::detail {

inline napi_valuetype TypeOf(napi_env env, napi_value value) {
  napi_valuetype type = napi_undefined;
  napi_typeof(env, value, &type);
  return type;
}

inline bool IsObject(napi_env env, napi_value value) {
  const napi_valuetype type = TypeOf(env, value);
  return type == napi_object || type == napi_function;
}

// `out` counts only when the verdict of `Read` is kOk.
template <typename T>
struct Reader {
  static_assert(kNever<T>,
                "A binding cannot check a value of this type. Take text as std::string, bytes as "
                "parapet::Bytes and a native object as a pointer.");
};

template <typename T, auto kGet>
struct PlainReader {
  PARAPET_INLINE static Verdict Read(napi_env env, napi_value value, std::optional<T>& out) {
    T read;
    if (kGet(env, value, &read) != napi_ok) return Verdict::kWrongType;
    out = read;
    return Verdict::kOk;
  }
};

template <>
struct Reader<bool> : PlainReader<bool, napi_get_value_bool> {
  static const char* Expected() { return "a boolean"; }
};

template <>
struct Reader<double> : PlainReader<double, napi_get_value_double> {
  static const char* Expected() { return "a number"; }
};

template <Integer T>
struct Reader<T> {
  static std::string Expected() { return ExpectedInteger<T>(); }
  PARAPET_INLINE static Verdict Read(napi_env env, napi_value value, std::optional<T>& out) {
    if (double number; napi_get_value_double(env, value, &number) == napi_ok) {
      return ToInteger(number, out.emplace());
    }
    if constexpr (kIsWide<T>) {
      bool lossless = false;
      std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t> wide = 0;
      if (GetBigInt(env, value, &wide, &lossless) != napi_ok) return Verdict::kWrongType;
      out = wide;
      return lossless ? Verdict::kOk : Verdict::kOutOfRange;
    }
    return Verdict::kWrongType;
  }

 private:
  static napi_status GetBigInt(napi_env env, napi_value value, auto* wide, bool* lossless) {
    if constexpr (std::is_signed_v<T>) {
      return napi_get_value_bigint_int64(env, value, wide, lossless);
    } else {
      return napi_get_value_bigint_uint64(env, value, wide, lossless);
    }
  }
};

template <>
struct Reader<std::string> {
  static const char* Expected() { return "a string"; }
  static Verdict Read(napi_env env, napi_value value, std::optional<std::string>& out) {
    size_t length = 0;
    if (napi_get_value_string_utf8(env, value, nullptr, 0, &length) != napi_ok) return Verdict::kWrongType;
    std::string& text = out.emplace(length, '\0');
    napi_get_value_string_utf8(env, value, text.data(), length + 1, &length);
    text.resize(length);
    return Verdict::kOk;
  }
};

template <typename T>
struct Reader<std::optional<T>> {
  static std::string Expected() { return std::string(Reader<T>::Expected()) + " or undefined"; }
  static Verdict Read(napi_env env, napi_value value, std::optional<std::optional<T>>& out) {
    std::optional<T>& inner = out.emplace();
    return TypeOf(env, value) == napi_undefined ? Verdict::kOk : Reader<T>::Read(env, value, inner);
  }
};

template <typename T>
napi_type_tag TagOf() {
  constexpr uint64_t kParapet = 0x7061726170657401;
  return {reinterpret_cast<uintptr_t>(&type_tag<std::remove_cv_t<T>>), kParapet};
}

template <typename T>
  requires std::is_class_v<T>
struct Reader<T*> {
  static const char* Expected() { return kExpectedNative; }
  static Verdict Read(napi_env env, napi_value value, std::optional<T*>& out) {
    const napi_type_tag tag = TagOf<T>();
    bool tagged = false;
    void* native = nullptr;
    if (!IsObject(env, value) || napi_check_object_type_tag(env, value, &tag, &tagged) != napi_ok ||
        !tagged || napi_unwrap(env, value, &native) != napi_ok) {
      return Verdict::kWrongType;
    }
    out = static_cast<T*>(native);
    return Verdict::kOk;
  }
};

PARAPET_COLD std::string Describe(napi_env env, napi_value value) {
  if (double number; napi_get_value_double(env, value, &number) == napi_ok) return DescribeNumber(number);
  switch (TypeOf(env, value)) {
    case napi_undefined:
      return "undefined";
    case napi_null:
      return "null";
    case napi_boolean:
      return "a boolean";
    case napi_string:
      return "a string";
    case napi_symbol:
      return "a symbol";
    case napi_bigint:
      return "a bigint";
    case napi_function:
      return "a function";
    default:
      return "an object";
  }
}

template <typename T, typename Subject>
PARAPET_COLD Error Refusal(napi_env env, napi_value value, Verdict verdict, Subject subject) {
  return Error(Mismatch(verdict, subject(), Reader<T>::Expected(), Describe(env, value)));
}

// `subject()` names the value in the error, and is called for nothing else.
template <typename T, typename Subject>
PARAPET_INLINE Result<T> Read(napi_env env, napi_value value, Subject subject) {
  std::optional<T> out;
  const Verdict verdict = Reader<T>::Read(env, value, out);
  if (verdict != Verdict::kOk || !out) [[unlikely]] {
    return Refusal<T>(env, value, verdict, subject);
  }
  return std::move(*out);
}

}  // namespace parapet::detail
