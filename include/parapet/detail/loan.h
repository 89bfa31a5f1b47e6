// A getter can detach or shrink a buffer, so no JavaScript may run while C++ holds its address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "signature.h"

namespace parapet::detail {

PARAPET_PER_ADDON inline thread_local int open_loans = 0;

struct Loan {
  Loan() { ++open_loans; }
  ~Loan() { --open_loans; }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
};

// Whether a `T` points at memory that it does not own.
template <typename T>
inline constexpr bool kBorrows = std::is_pointer_v<T> || std::is_same_v<T, std::string_view>;
template <typename T, size_t kExtent>
inline constexpr bool kBorrows<std::span<T, kExtent>> = true;

template <typename Parameters>
struct Borrower {
  static_assert(kNever<Parameters>, "The callback of Borrow takes one std::span of numbers.");
};

template <typename T>
struct Borrower<Types<std::span<T>>> {
  static_assert((std::is_arithmetic_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool>) ||
                    std::is_same_v<std::remove_cv_t<T>, std::byte>,
                "JavaScript chooses the bytes, so borrow them as numbers.");

  static bool Fits(std::span<uint8_t> bytes) {
    return reinterpret_cast<uintptr_t>(bytes.data()) % alignof(T) == 0 && bytes.size() % sizeof(T) == 0;
  }

  static std::span<T> Cast(std::span<uint8_t> bytes) {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

template <typename T>
struct Borrower<Types<const std::span<T>&>> : Borrower<Types<std::span<T>>> {};

}  // namespace parapet::detail
