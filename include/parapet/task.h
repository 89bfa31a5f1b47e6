// Timeout-aware tasks on the thread pool, for Node-API addons. See docs/addon-api.md.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "safe_napi.h"
#include "task/run.h"

namespace parapet {

namespace detail {

struct Absent {};

// Whether a `T` may be kept after the binding returns. It looks into containers, but cannot into structs.
template <typename T>
inline constexpr bool kOwns =
    !kBorrows<T> && !std::derived_from<T, Value> && !std::is_same_v<T, Env> && !kIsThis<T>;
template <template <typename...> class Container, typename... T>
inline constexpr bool kOwns<Container<T...>> =
    !kBorrows<Container<T...>> && !kIsThis<Container<T...>> && (kOwns<T> && ...);
template <typename T>
inline constexpr bool kOwns<std::reference_wrapper<T>> = false;

template <typename F>
inline constexpr bool kCapturesNothing = std::is_empty_v<F> || std::is_function_v<std::remove_pointer_t<F>>;

}  // namespace detail

// `done` may run while `work` still does. So the callbacks capture nothing, and share only `input`,
// which is const until the work has returned.
template <typename Input, typename Work, typename TimedOut = detail::Absent, typename Done = detail::Absent,
          typename Killed = detail::Absent>
struct Task {
  // The subject of the error's message.
  std::string name;
  // The task's own limit. Where Parapet is loaded, a lower taskTimeout wins.
  std::optional<Milliseconds> limit = std::nullopt;
  Input input;
  // (const Input&, const Token&) -> T or Result<T>. Runs on the pool.
  Work work;
  // (const Input&, Milliseconds elapsed) -> Milliseconds. Runs at the deadline; more than zero extends it.
  TimedOut timed_out{};
  // (Env, const Input&, Result<T>) -> what settles the promise. Runs exactly once.
  Done done{};
  // (Input&) -> void. Runs after a task that was stopped has really returned.
  Killed killed{};
};

namespace detail {

template <typename Definition, typename Output>
class TypedRun final : public Run {
 public:
  TypedRun(Env env, Definition task) : Run(env, task.name), task_(std::move(task)) {}

 private:
  template <typename F>
  static constexpr bool kGiven = !std::is_same_v<F, Absent>;

  void Work(const Token& token) override {
    outcome_ = Attempt(task_.work, std::as_const(task_.input), token);
  }

  Milliseconds Extension([[maybe_unused]] Milliseconds elapsed) override {
    if constexpr (kGiven<decltype(task_.timed_out)>) {
      return Attempt([&]() -> Milliseconds { return task_.timed_out(std::as_const(task_.input), elapsed); })
          .ValueOr({});
    }
    return {};
  }

  Result<napi_value> Done(Env env, std::optional<Error> failure) override {
    Result<Output> outcome = failure ? Result<Output>(std::move(*failure)) : std::move(outcome_);
    if constexpr (kGiven<decltype(task_.done)>) {
      return Deliver(env, Attempt(task_.done, env, std::as_const(task_.input), std::move(outcome)));
    } else {
      return Deliver(env, std::move(outcome));
    }
  }

  void Killed() override {
    if constexpr (kGiven<decltype(task_.killed)>) {
      // The promise has settled, so an error has nobody left to go to.
      [[maybe_unused]] const auto ignored = Attempt(task_.killed, task_.input);
    }
  }

  template <typename T>
  static Result<napi_value> Deliver(Env env, Result<T> result) {
    if (!result.Ok()) return Access::TakeError(result);
    if constexpr (std::is_void_v<T>) {
      return ToValue(env.raw(), std::optional<bool>());
    } else {
      return ToValue(env.raw(), Access::TakeValue(result));
    }
  }

  Definition task_;
  Result<Output> outcome_ = Error(NotCreated());
};

}  // namespace detail

// Queues the task and gives its promise.
template <typename Input, typename Work, typename... Rest>
Result<Object> Start(Env env, Task<Input, Work, Rest...> task) {
  static_assert(detail::kOwns<Input>,
                "A task must own its input. Copy it out of handles, pointers and views.");
  static_assert(detail::kCapturesNothing<Work> && (detail::kCapturesNothing<Rest> && ...),
                "A task's callbacks must capture nothing. Put what they need in its input.");
  using Output = detail::ValueOf<Work&, const Input&, const Token&>;
  static_assert(detail::kOwns<Output>, "A task's work must own its result. Make JavaScript values in done.");
  const std::optional<Milliseconds> limit = task.limit;
  return detail::Run::Launch(std::make_unique<detail::TypedRun<decltype(task), Output>>(env, std::move(task)),
                             limit);
}

}  // namespace parapet
