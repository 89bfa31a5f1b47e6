// A value or an error. Nothing here touches JavaScript, so results may be made on any thread.
#pragma once

#include <node_api.h>

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "../detail/fault.h"
#include "../detail/guard.h"

namespace parapet {

namespace detail {

struct Access;

struct Failure {
  Fault fault;
  napi_value thrown = nullptr;  // what JavaScript threw, which then stands in for the fault
  bool is_timeout = false;
};

struct DeleteFailure {
  PARAPET_COLD void operator()(const Failure* failure) const { delete failure; }
};

}  // namespace detail

// Becomes an exception when a binding returns it.
class [[nodiscard("return the error")]] Error {
 public:
  explicit Error(std::string message, std::string code = {})
      : Error(detail::Fault{detail::ErrorClass::kError, std::move(code), std::move(message)}) {}
  explicit Error(detail::Fault fault) : Error(detail::Failure{std::move(fault)}) {}
  explicit Error(detail::Failure failure) : failure_(new detail::Failure(std::move(failure))) {}

 private:
  friend struct detail::Access;
  template <typename>
  friend class Result;

  Error() = default;

  std::unique_ptr<detail::Failure, detail::DeleteFailure> failure_;
};

inline Error TypeError(std::string message, std::string code = {}) {
  return Error(detail::Fault{detail::ErrorClass::kTypeError, std::move(code), std::move(message)});
}

inline Error RangeError(std::string message, std::string code = {}) {
  return Error(detail::Fault{detail::ErrorClass::kRangeError, std::move(code), std::move(message)});
}

// There is no unchecked way to the value: it comes out through PARAPET_TRY or ValueOr.
template <typename T>
class [[nodiscard("pass it to PARAPET_TRY, or return it")]] Result {
  struct Nothing {};
  using Stored = std::conditional_t<std::is_void_v<T>, Nothing, T>;

 public:
  Result()
    requires std::is_void_v<T>
      : value_(Nothing{}) {}

  template <typename U = Stored>
    requires(!std::is_same_v<std::remove_cvref_t<U>, Result> && std::is_convertible_v<U, Stored>)
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}

  Result(Error error) : error_(std::move(error)) {}

  [[nodiscard]] bool Ok() const { return value_.has_value(); }

  // Whether this is the outcome of a task that ran past its limit.
  [[nodiscard]] bool TimedOut() const { return error_.failure_ && error_.failure_->is_timeout; }

  // Drops the error, whatever it is.
  [[nodiscard]] Stored ValueOr(Stored fallback) && { return std::move(value_).value_or(std::move(fallback)); }

 private:
  friend struct detail::Access;

  std::optional<Stored> value_;
  Error error_;
};

namespace detail {

struct Access {
  template <typename T>
  PARAPET_INLINE static auto TakeValue(Result<T>& result) {
    return std::move(*result.value_);  // NOLINT(bugprone-unchecked-optional-access): callers test Ok()
  }

  template <typename T>
  PARAPET_INLINE static Error TakeError(Result<T>& result) {
    return std::move(result.error_);
  }

  // Null if the error has been moved away.
  static const Failure* FailureOf(const Error& error) { return error.failure_.get(); }
};

template <typename T>
struct Unwrapped {
  using Type = T;
};

template <typename T>
struct Unwrapped<Result<T>> {
  using Type = T;
};

// What a callback gives, whether it returns `T` or `Result<T>`.
template <typename F, typename... A>
using ValueOf = Unwrapped<std::remove_cvref_t<std::invoke_result_t<F, A...>>>::Type;

template <typename F, typename... A>
PARAPET_INLINE Result<ValueOf<F&, A...>> Attempt(F&& callback, A&&... arguments) {
  const auto fail = [](const char* message) { return Error(message); };
  return Guard<Result<ValueOf<F&, A...>>>(fail, callback, std::forward<A>(arguments)...);
}

}  // namespace detail

}  // namespace parapet

// PARAPET_TRY(name, result) declares `name` as the value, and PARAPET_TRY(result) drops the value.
// Both return the error from the enclosing function, which must therefore return a Result.
#define PARAPET_TRY(first, ...) PARAPET_TRY_##__VA_OPT__(NAMED_)(first __VA_OPT__(, ) __VA_ARGS__)

#define PARAPET_TRY_NAMED_(name, ...)                            \
  auto parapet_##name = (__VA_ARGS__);                           \
  if (!parapet_##name.Ok()) [[unlikely]]                         \
    return ::parapet::detail::Access::TakeError(parapet_##name); \
  auto name = ::parapet::detail::Access::TakeValue(parapet_##name)

#define PARAPET_TRY_(result)                                               \
  do {                                                                     \
    if (auto parapet_tried = (result); !parapet_tried.Ok()) [[unlikely]] { \
      return ::parapet::detail::Access::TakeError(parapet_tried);          \
    }                                                                      \
  } while (false)
