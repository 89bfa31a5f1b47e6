// The end of a chain: success, or the error that onFail receives.
#pragma once

#include <v8.h>

#include <string_view>

#include "../detail/fault.h"

namespace safeV8 {

class [[nodiscard("end the chain with onFail, or return it from an outer onVal")]] Outcome {
 public:
  // Success.
  Outcome() = default;
  // Failure. An empty error means that the isolate is terminating.
  explicit Outcome(v8::Local<v8::Value> error) : error_(error), failed_(true) {}

  // Throwing would cancel a termination, such as worker.terminate(), so `handle` is skipped then.
  template <typename F>
  PARAPET_INLINE void onFail(F&& handle) const {
    static_assert(std::is_invocable_v<F, v8::Local<v8::Value>>,
                  "The callback of onFail takes a Local<Value>.");
    if (!error_.IsEmpty()) [[unlikely]] {
      handle(error_);
    }
  }

 private:
  template <size_t>
  friend class Step;

  v8::Local<v8::Value> error_;
  bool failed_ = false;
};

namespace detail {

using namespace parapet::detail;

inline v8::MaybeLocal<v8::String> NewString(v8::Isolate* isolate, std::string_view text) {
  if (text.size() > static_cast<size_t>(v8::String::kMaxLength)) return {};
  if (text.empty()) return v8::String::Empty(isolate);
  return v8::String::NewFromUtf8(isolate, text.data(), v8::NewStringType::kNormal,
                                 static_cast<int>(text.size()));
}

PARAPET_COLD v8::Local<v8::Value> NewError(v8::Isolate* isolate, const Fault& fault) {
  const auto message = NewString(isolate, fault.message).FromMaybe(v8::String::Empty(isolate));
  const v8::Local<v8::Value> error =
      fault.error_class == ErrorClass::kTypeError    ? v8::Exception::TypeError(message)
      : fault.error_class == ErrorClass::kRangeError ? v8::Exception::RangeError(message)
                                                     : v8::Exception::Error(message);
  v8::Local<v8::String> code;
  if (!fault.code.empty() && !error.IsEmpty() && error->IsObject() &&
      NewString(isolate, fault.code).ToLocal(&code)) {
    const auto key = v8::String::NewFromUtf8Literal(isolate, "code");
    if (error.As<v8::Object>()->CreateDataProperty(isolate->GetCurrentContext(), key, code).IsNothing()) {
      return {};
    }
  }
  return error;
}

PARAPET_INLINE Outcome Fail(v8::Isolate* isolate, const Fault& fault) {
  return Outcome(NewError(isolate, fault));
}

}  // namespace detail

// What an onVal callback returns to succeed, or to fail for a reason of its own.
inline Outcome Done() { return {}; }

inline Outcome Error(v8::Isolate* isolate, std::string_view message, std::string_view code = {}) {
  return detail::Fail(isolate, {detail::ErrorClass::kError, std::string(code), std::string(message)});
}

inline Outcome TypeError(v8::Isolate* isolate, std::string_view message, std::string_view code = {}) {
  return detail::Fail(isolate, {detail::ErrorClass::kTypeError, std::string(code), std::string(message)});
}

inline Outcome RangeError(v8::Isolate* isolate, std::string_view message, std::string_view code = {}) {
  return detail::Fail(isolate, {detail::ErrorClass::kRangeError, std::string(code), std::string(message)});
}

}  // namespace safeV8
