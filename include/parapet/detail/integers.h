// Numbers become integers only when nothing is lost.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "fault.h"

namespace parapet::detail {

template <typename T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= sizeof(int64_t);

// Above this, a number no longer says which integer was meant.
inline constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

template <Integer T>
inline constexpr bool kIsWide = sizeof(T) == sizeof(int64_t);

template <Integer T>
inline constexpr int64_t kLargest = (int64_t{1} << (kIsWide<T> ? 53 : std::numeric_limits<T>::digits)) - 1;

template <Integer T>
inline constexpr int64_t kSmallest = std::is_unsigned_v<T> ? 0
                                     : kIsWide<T>          ? -kLargest<T>
                                                           : -kLargest<T> - 1;

template <Integer T>
PARAPET_INLINE Verdict ToInteger(double number, T& out) {
  // The range comes first, since the cast is undefined outside it. NaN fails both comparisons.
  if (!(number >= static_cast<double>(kSmallest<T>) && number <= static_cast<double>(kLargest<T>))) {
    return Verdict::kOutOfRange;
  }
  const auto whole = static_cast<int64_t>(number);
  out = static_cast<T>(whole);
  return static_cast<double>(whole) == number ? Verdict::kOk : Verdict::kOutOfRange;
}

template <Integer T>
constexpr bool FitsInNumber(T value) {
  if constexpr (std::is_unsigned_v<T>) {
    return value <= static_cast<uint64_t>(kMaxSafeInteger);
  } else {
    return value >= -kMaxSafeInteger && value <= kMaxSafeInteger;
  }
}

template <Integer T>
std::string ExpectedInteger() {
  const char* bigint = std::is_unsigned_v<T> ? " or an unsigned 64-bit bigint" : " or a signed 64-bit bigint";
  return "an integer from " + std::to_string(kSmallest<T>) + " to " + std::to_string(kLargest<T>) +
         (kIsWide<T> ? bigint : "");
}

}  // namespace parapet::detail
