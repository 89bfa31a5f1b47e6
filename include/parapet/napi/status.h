// Between Node-API's statuses and exceptions, and results. A failed result leaves no exception
// pending, so a binding can recover from it and go on.
#pragma once

#include "../detail/loan.h"
#include "result.h"

namespace parapet {

namespace detail {

inline napi_property_descriptor DataProperty(const char* name) {
  return {name, nullptr, nullptr, nullptr, nullptr, nullptr, napi_default_jsproperty, nullptr};
}

PARAPET_COLD Error LastError(napi_env env) {
  const napi_extended_error_info* info = nullptr;
  const bool known = napi_get_last_error_info(env, &info) == napi_ok && info->error_message != nullptr;
  Failure failure{{ErrorClass::kError, "ERR_INVALID_STATE", "A Node-API call failed"}};
  if (known) failure.fault.message += std::string(": ") + info->error_message;
  if (bool pending = false; napi_is_exception_pending(env, &pending) == napi_ok && pending) {
    napi_get_and_clear_last_exception(env, &failure.thrown);
  }
  return Error(std::move(failure));
}

// Null only where JavaScript can no longer run.
PARAPET_COLD napi_value ToException(napi_env env, const Error& error) {
  const Failure* failure = Access::FailureOf(error);
  if (failure != nullptr && failure->thrown != nullptr) return failure->thrown;
  const Fault fault = failure != nullptr ? failure->fault : NotCreated();
  const auto create = fault.error_class == ErrorClass::kTypeError    ? napi_create_type_error
                      : fault.error_class == ErrorClass::kRangeError ? napi_create_range_error
                                                                     : napi_create_error;
  napi_value message = nullptr;
  if (napi_create_string_utf8(env, fault.message.data(), fault.message.size(), &message) != napi_ok &&
      napi_create_string_utf8(env, "The message is too long", NAPI_AUTO_LENGTH, &message) != napi_ok) {
    return nullptr;
  }
  napi_value exception = nullptr;
  if (create(env, nullptr, message, &exception) != napi_ok) return nullptr;
  // Defined and not assigned, so that no setter on a prototype runs.
  napi_property_descriptor code = DataProperty("code");
  if (!fault.code.empty() &&
      napi_create_string_utf8(env, fault.code.data(), fault.code.size(), &code.value) == napi_ok) {
    napi_define_properties(env, exception, 1, &code);
  }
  return exception;
}

// Returns what a callback that has thrown returns.
PARAPET_COLD napi_value Throw(napi_env env, const Error& error) {
  napi_throw(env, ToException(env, error));
  return nullptr;
}

inline Result<void> MayRunJavaScript() {
  if (open_loans > 0) return Error(CallWhileBorrowed());
  return {};
}

}  // namespace detail

// For calls of Node-API itself: PARAPET_TRY(parapet::Check(env, napi_object_freeze(env, object))).
PARAPET_INLINE Result<void> Check(napi_env env, napi_status status) {
  if (status != napi_ok) [[unlikely]] {
    return detail::LastError(env);
  }
  return {};
}

}  // namespace parapet
