// The operations that may run JavaScript: getters, proxy traps, toString, valueOf and calls. What
// that code throws goes to onFail, and its result is checked by onVal like any other value.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "../detail/loan.h"
#include "with.h"

namespace safeV8 {

namespace detail {

// A key or an argument: a handle, text, a number, a boolean or nullptr. Empty if it cannot be made.
template <typename T>
v8::Local<v8::Value> ToValue(v8::Isolate* isolate, const T& operand) {
  if constexpr (std::is_same_v<T, bool>) {
    return v8::Boolean::New(isolate, operand);
  } else if constexpr (std::is_null_pointer_v<T>) {
    return v8::Null(isolate);
  } else if constexpr (Integer<T>) {
    if (FitsInNumber(operand)) return v8::Number::New(isolate, static_cast<double>(operand));
    return std::is_signed_v<T> ? v8::BigInt::New(isolate, static_cast<int64_t>(operand))
                               : v8::BigInt::NewFromUnsigned(isolate, static_cast<uint64_t>(operand));
  } else if constexpr (std::is_floating_point_v<T>) {
    return v8::Number::New(isolate, static_cast<double>(operand));
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return OrEmpty(NewString(isolate, operand));
  } else {
    return OrEmpty(operand);
  }
}

inline v8::Local<v8::Value> ToResult(v8::Isolate* isolate, v8::Maybe<bool> answer) {
  return answer.IsNothing() ? v8::Local<v8::Value>() : ToValue(isolate, answer.FromJust());
}

template <typename T>
v8::Local<v8::Value> ToResult(v8::Isolate*, v8::MaybeLocal<T> result) {
  return OrEmpty(result);
}

// Runs `operation(context, operands...)`, which returns a Maybe<bool> or a MaybeLocal.
template <size_t N = 1, typename F, typename... Operand>
Step<N> Upcall(v8::Isolate* isolate, v8::Local<v8::Value> key, F operation, Operand... operands) {
  if (open_loans > 0) return {isolate, {}, Fail(isolate, CallWhileBorrowed())};
  if ((operands.IsEmpty() || ...)) return {isolate, {}, Outcome(Missing(isolate))};
  const v8::TryCatch caught(isolate);
  const auto result = ToResult(isolate, operation(isolate->GetCurrentContext(), operands...));
  if (caught.HasTerminated()) return {isolate, {}, Outcome(v8::Local<v8::Value>())};
  if (result.IsEmpty()) {
    return {isolate, {}, Outcome(caught.HasCaught() ? caught.Exception() : Missing(isolate))};
  }
  std::array<v8::Local<v8::Value>, N> values;
  values.fill(result);
  return {isolate, values, {}, key};
}

}  // namespace detail

template <typename Key>
Step<1> Get(v8::Isolate* isolate, v8::Local<v8::Object> object, const Key& key) {
  const auto name = detail::ToValue(isolate, key);
  const auto get = [](auto context, auto target, auto property) { return target->Get(context, property); };
  return detail::Upcall(isolate, name, get, object, name);
}

template <typename Key, typename T>
Step<0> Set(v8::Isolate* isolate, v8::Local<v8::Object> object, const Key& key, const T& value) {
  const auto set = [](auto context, auto target, auto... rest) { return target->Set(context, rest...); };
  return detail::Upcall<0>(isolate, {}, set, object, detail::ToValue(isolate, key),
                           detail::ToValue(isolate, value));
}

// Like `key in object`.
template <typename Key>
Step<1> Has(v8::Isolate* isolate, v8::Local<v8::Object> object, const Key& key) {
  const auto has = [](auto context, auto target, auto property) { return target->Has(context, property); };
  return detail::Upcall(isolate, {}, has, object, detail::ToValue(isolate, key));
}

// Gives false if the property cannot be deleted.
template <typename Key>
Step<1> Delete(v8::Isolate* isolate, v8::Local<v8::Object> object, const Key& key) {
  const auto erase = [](auto context, auto target, auto property) {
    return target->Delete(context, property);
  };
  return detail::Upcall(isolate, {}, erase, object, detail::ToValue(isolate, key));
}

// Like Object.keys.
inline Step<1> OwnNames(v8::Isolate* isolate, v8::Local<v8::Object> object) {
  const auto list = [](auto context, auto target) {
    const auto filter = static_cast<v8::PropertyFilter>(v8::ONLY_ENUMERABLE | v8::SKIP_SYMBOLS);
    return target->GetOwnPropertyNames(context, filter, v8::KeyConversionMode::kConvertToString);
  };
  return detail::Upcall(isolate, {}, list, object);
}

// Converts as JavaScript does, to `bool`, `double` or `std::string`.
template <typename T>
Step<1> Coerce(v8::Isolate* isolate, v8::Local<v8::Value> value) {
  const auto coerce = [&]([[maybe_unused]] auto context, auto source) {
    if constexpr (std::is_same_v<T, bool>) {
      return v8::Just(source->BooleanValue(isolate));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return source->ToString(context);
    } else {
      static_assert(std::is_arithmetic_v<T>, "Coerce gives a bool, a number or a std::string.");
      return source->ToNumber(context);
    }
  };
  return detail::Upcall(isolate, {}, coerce, value);
}

inline Step<1> ToString(v8::Isolate* isolate, v8::Local<v8::Value> value) {
  return Coerce<std::string>(isolate, value);
}

template <typename Receiver, typename... Argument>
Step<1> Call(v8::Isolate* isolate, v8::Local<v8::Function> function, const Receiver& receiver,
             const Argument&... arguments) {
  const auto call = [](auto context, auto callee, auto self, auto... values) {
    std::array<v8::Local<v8::Value>, sizeof...(values)> list{values...};
    return callee->Call(context, self, static_cast<int>(list.size()), list.data());
  };
  return detail::Upcall(isolate, {}, call, function, detail::ToValue(isolate, receiver),
                        detail::ToValue(isolate, arguments)...);
}

template <typename... Argument>
Step<1> New(v8::Isolate* isolate, v8::Local<v8::Function> constructor, const Argument&... arguments) {
  const auto construct = [](auto context, auto callee, auto... values) {
    std::array<v8::Local<v8::Value>, sizeof...(values)> list{values...};
    return callee->NewInstance(context, static_cast<int>(list.size()), list.data());
  };
  return detail::Upcall(isolate, {}, construct, constructor, detail::ToValue(isolate, arguments)...);
}

}  // namespace safeV8
