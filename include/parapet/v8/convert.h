// From a JavaScript value to each C++ type that onVal may take. No conversion runs JavaScript.
#pragma once

#include <v8.h>

#include <optional>
#include <string>

#include "../detail/integers.h"
#include "compat.h"

namespace safeV8::detail {

using namespace parapet::detail;

template <typename T>
struct Convert {
  static_assert(kNever<T>, "onVal cannot check a parameter of this type.");
};

template <>
struct Convert<v8::Local<v8::Value>> {
  static std::string Expected() { return "a value"; }
  static Verdict Read(v8::Isolate*, v8::Local<v8::Value> value, v8::Local<v8::Value>& out) {
    out = value;
    return Verdict::kOk;
  }
};

#define PARAPET_CONVERT_HANDLE(Type, expected)                                                \
  template <>                                                                                 \
  struct Convert<v8::Local<v8::Type>> {                                                       \
    static const char* Expected() { return expected; }                                        \
    static Verdict Read(v8::Isolate*, v8::Local<v8::Value> value, v8::Local<v8::Type>& out) { \
      if (!value->Is##Type()) return Verdict::kWrongType;                                     \
      out = value.As<v8::Type>();                                                             \
      return Verdict::kOk;                                                                    \
    }                                                                                         \
  };

PARAPET_CONVERT_HANDLE(Array, "an array")
PARAPET_CONVERT_HANDLE(ArrayBuffer, "an ArrayBuffer")
PARAPET_CONVERT_HANDLE(ArrayBufferView, "a Buffer, a typed array or a DataView")
PARAPET_CONVERT_HANDLE(BigInt, "a bigint")
PARAPET_CONVERT_HANDLE(BigInt64Array, "a BigInt64Array")
PARAPET_CONVERT_HANDLE(BigUint64Array, "a BigUint64Array")
PARAPET_CONVERT_HANDLE(Boolean, "a boolean")
PARAPET_CONVERT_HANDLE(DataView, "a DataView")
PARAPET_CONVERT_HANDLE(Date, "a Date")
PARAPET_CONVERT_HANDLE(Float32Array, "a Float32Array")
PARAPET_CONVERT_HANDLE(Float64Array, "a Float64Array")
PARAPET_CONVERT_HANDLE(Function, "a function")
PARAPET_CONVERT_HANDLE(Int16Array, "an Int16Array")
PARAPET_CONVERT_HANDLE(Int32, "a signed 32-bit integer")
PARAPET_CONVERT_HANDLE(Int32Array, "an Int32Array")
PARAPET_CONVERT_HANDLE(Int8Array, "an Int8Array")
PARAPET_CONVERT_HANDLE(Map, "a Map")
PARAPET_CONVERT_HANDLE(Name, "a string or a symbol")
PARAPET_CONVERT_HANDLE(Number, "a number")
PARAPET_CONVERT_HANDLE(Object, "an object")
PARAPET_CONVERT_HANDLE(Promise, "a promise")
PARAPET_CONVERT_HANDLE(RegExp, "a RegExp")
PARAPET_CONVERT_HANDLE(Set, "a Set")
PARAPET_CONVERT_HANDLE(SharedArrayBuffer, "a SharedArrayBuffer")
PARAPET_CONVERT_HANDLE(String, "a string")
PARAPET_CONVERT_HANDLE(Symbol, "a symbol")
PARAPET_CONVERT_HANDLE(TypedArray, "a typed array")
PARAPET_CONVERT_HANDLE(Uint16Array, "a Uint16Array")
PARAPET_CONVERT_HANDLE(Uint32, "an unsigned 32-bit integer")
PARAPET_CONVERT_HANDLE(Uint32Array, "a Uint32Array")
PARAPET_CONVERT_HANDLE(Uint8Array, "a Buffer or a Uint8Array")
PARAPET_CONVERT_HANDLE(Uint8ClampedArray, "a Uint8ClampedArray")
#undef PARAPET_CONVERT_HANDLE

template <>
struct Convert<bool> {
  static const char* Expected() { return "a boolean"; }
  static Verdict Read(v8::Isolate*, v8::Local<v8::Value> value, bool& out) {
    if (!value->IsBoolean()) return Verdict::kWrongType;
    out = value.As<v8::Boolean>()->Value();
    return Verdict::kOk;
  }
};

template <>
struct Convert<double> {
  static const char* Expected() { return "a number"; }
  static Verdict Read(v8::Isolate*, v8::Local<v8::Value> value, double& out) {
    return ReadNumber(value, out) ? Verdict::kOk : Verdict::kWrongType;
  }
};

template <Integer T>
struct Convert<T> {
  static std::string Expected() { return ExpectedInteger<T>(); }
  PARAPET_INLINE static Verdict Read(v8::Isolate*, v8::Local<v8::Value> value, T& out) {
    if (double number; ReadNumber(value, number)) return ToInteger(number, out);
    if (!kIsWide<T> || !value->IsBigInt()) return Verdict::kWrongType;
    bool lossless = false;
    const auto bigint = value.As<v8::BigInt>();
    out = std::is_signed_v<T> ? static_cast<T>(bigint->Int64Value(&lossless))
                              : static_cast<T>(bigint->Uint64Value(&lossless));
    return lossless ? Verdict::kOk : Verdict::kOutOfRange;
  }
};

template <>
struct Convert<std::string> {
  static const char* Expected() { return "a string"; }
  static Verdict Read(v8::Isolate* isolate, v8::Local<v8::Value> value, std::string& out) {
    if (!value->IsString()) return Verdict::kWrongType;
    ReadUtf8(isolate, value.As<v8::String>(), out);
    return Verdict::kOk;
  }
};

template <typename T>
struct Convert<std::optional<T>> {
  static std::string Expected() { return std::string(Convert<T>::Expected()).append(" or undefined"); }
  static Verdict Read(v8::Isolate* isolate, v8::Local<v8::Value> value, std::optional<T>& out) {
    return value->IsUndefined() ? Verdict::kOk : Convert<T>::Read(isolate, value, out.emplace());
  }
};

PARAPET_COLD std::string Describe(v8::Local<v8::Value> value) {
  if (value->IsNumber()) return DescribeNumber(value.As<v8::Number>()->Value());
  if (value->IsUndefined()) return "undefined";
  if (value->IsNull()) return "null";
  if (value->IsBoolean()) return "a boolean";
  if (value->IsString()) return "a string";
  if (value->IsSymbol()) return "a symbol";
  if (value->IsBigInt()) return "a bigint";
  return value->IsFunction() ? "a function" : "an object";
}

}  // namespace safeV8::detail
