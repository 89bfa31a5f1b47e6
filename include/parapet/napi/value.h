// A JavaScript value of unknown type. Like every handle, it lasts until the binding returns.
#pragma once

#include <concepts>
#include <string>

#include "read.h"

namespace parapet {

namespace detail {

// Typed handles are made only by code that has checked the type.
struct Checked {
  explicit Checked() = default;
};

}  // namespace detail

class Value {
 public:
  Value(napi_env env, napi_value value) : env_(env), value_(value) {}
  Value(detail::Checked, napi_env env, napi_value value) : Value(env, value) {}

  [[nodiscard]] napi_env env() const { return env_; }
  [[nodiscard]] napi_value raw() const { return value_; }

  // Fails unless the value already is a `T`. Runs no JavaScript.
  template <typename T>
  Result<T> As() const {
    return detail::Read<T>(env_, value_, [] { return "The value"; });
  }

  // Converts as JavaScript does, which may run valueOf or toString. An integer is still range-checked.
  template <typename T>
  Result<T> Coerce() const {
    static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, std::string>,
                  "Coerce gives a bool, a number or a std::string.");
    const auto coerce = std::is_same_v<T, bool>   ? napi_coerce_to_bool
                        : std::is_arithmetic_v<T> ? napi_coerce_to_number
                                                  : napi_coerce_to_string;
    PARAPET_TRY(detail::MayRunJavaScript());
    napi_value coerced = nullptr;
    PARAPET_TRY(Check(env_, coerce(env_, value_, &coerced)));
    return Value(env_, coerced).As<T>();
  }

  Result<std::string> ToString() const { return Coerce<std::string>(); }

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "a value";
  static bool Accepts(napi_env, napi_value) { return true; }

  napi_env env_;
  napi_value value_;
};

// A string that stays in JavaScript's heap, where a std::string would be a copy.
class String : public Value {
 public:
  String(detail::Checked, napi_env env, napi_value value) : Value(env, value) {}

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "a string";
  static bool Accepts(napi_env env, napi_value value) { return detail::TypeOf(env, value) == napi_string; }
};

namespace detail {

template <std::derived_from<Value> T>
struct Reader<T> {
  static const char* Expected() { return T::kExpected; }
  PARAPET_INLINE static Verdict Read(napi_env env, napi_value value, std::optional<T>& out) {
    if (!T::Accepts(env, value)) return Verdict::kWrongType;
    out.emplace(Checked(), env, value);
    return Verdict::kOk;
  }
};

}  // namespace detail

}  // namespace parapet
