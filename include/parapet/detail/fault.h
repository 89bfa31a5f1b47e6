// What can be wrong with a value, and the words for it. Both forms of the API share these.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "signature.h"

namespace parapet::detail {

enum class ErrorClass { kError, kTypeError, kRangeError };

struct Fault {
  ErrorClass error_class;
  std::string code;  // empty for none
  std::string message;
};

enum class Verdict { kOk, kWrongType, kOutOfRange };

inline constexpr const char* kExpectedNative = "a native object of the right class";

PARAPET_COLD Fault Mismatch(Verdict verdict, const std::string& subject, const std::string& expected,
                            const std::string& got) {
  std::string message = subject + " must be " + expected + ", but is " + got;
  if (verdict == Verdict::kOutOfRange) return {ErrorClass::kRangeError, "ERR_OUT_OF_RANGE", message};
  return {ErrorClass::kTypeError, "ERR_INVALID_ARG_TYPE", message};
}

PARAPET_COLD std::string DescribeNumber(double number) {
  if (number != number) return "NaN";
  char text[32];
  std::snprintf(text, sizeof text, "%.16g", number);
  return text;
}

// A key may come from a request, so a message holds only its start.
PARAPET_COLD std::string PropertySubject(std::string_view key) {
  constexpr size_t kShown = 64;
  return "Property \"" + std::string(key.substr(0, kShown)) + (key.size() > kShown ? "...\"" : "\"");
}

PARAPET_COLD Fault NotCreated() {
  return {ErrorClass::kError, "ERR_INVALID_STATE", "A value is missing, or too large to create"};
}

PARAPET_COLD Fault Detached() {
  return {ErrorClass::kTypeError, "ERR_INVALID_STATE", "The buffer is detached"};
}

PARAPET_COLD Fault Misaligned() {
  return {ErrorClass::kRangeError, "ERR_OUT_OF_RANGE",
          "The bytes are not a whole number of aligned elements"};
}

PARAPET_COLD Fault AlreadyWrapped() {
  return {ErrorClass::kTypeError, "ERR_INVALID_STATE", "The object already holds a native object"};
}

PARAPET_COLD Fault CallWhileBorrowed() {
  return {ErrorClass::kError, "ERR_INVALID_STATE",
          "JavaScript may not run while a buffer is borrowed. Make the call before or after Borrow."};
}

}  // namespace parapet::detail
