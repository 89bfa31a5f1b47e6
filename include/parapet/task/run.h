// One task from the queue to its end. Only `Work` runs on the pool; all else runs on the event loop.
//
// It uses libuv's queue and not napi_async_work, because a Worker that is ending waits for the latter
// before it runs any clean-up hook, and so could never tell the work to stop.
#pragma once

#include <uv.h>

#include <limits>
#include <memory>
#include <string>
#include <unordered_set>

#include "../napi/bind.h"
#include "host.h"
#include "token.h"

namespace parapet::detail {

inline constexpr Milliseconds kNoLimit{std::numeric_limits<double>::infinity()};
// For a task that names no limit, where Parapet is not loaded. The same as taskTimeout's default.
inline constexpr Milliseconds kDefaultLimit{10'000};

class Run {
 public:
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() {
    if (watcher_ != nullptr) napi_delete_reference(env_, watcher_);
    if (context_ != nullptr) napi_async_destroy(env_, context_);
    if (cleanup_ != nullptr) napi_remove_async_cleanup_hook(cleanup_);
  }

  // Gives the promise. From then on the run owns itself, until its timer has closed.
  static Result<Object> Launch(std::unique_ptr<Run> run, std::optional<Milliseconds> limit) {
    PARAPET_TRY(run->ChooseLimits(limit));
    PARAPET_TRY(promise, run->Register());
    run.release()->Queue();
    return promise;
  }

 protected:
  Run(Env env, std::string name) : env_(env.raw()), name_(std::move(name)) {}

  virtual void Work(const Token& token) = 0;
  virtual Milliseconds Extension(Milliseconds elapsed) = 0;
  // Without `failure`, the work has returned and its outcome counts.
  virtual Result<napi_value> Done(Env env, std::optional<Error> failure) = 0;
  virtual void Killed() = 0;

 private:
  // process.exit() waits for the pool without turning the loop or running clean-up hooks.
  struct Live {
    std::unordered_set<Run*> runs;
    bool listening = false;
  };

  PARAPET_PER_ADDON static Live& OnThisThread() {
    static thread_local Live live;
    return live;
  }

  static void StopAll() {
    for (Run* run : OnThisThread().runs) run->token_.expired_ = true;
  }

  Result<void> ChooseLimits(std::optional<Milliseconds> limit) {
    if (limit && !(limit->count() > 0))
      return RangeError("A task's limit must be positive", "ERR_OUT_OF_RANGE");
    PARAPET_TRY(watcher, Announce(Env(env_), name_));
    own_limit_ = limit.value_or(watcher ? kNoLimit : kDefaultLimit);
    limit_ = own_limit_;
    if (!watcher) return {};
    PARAPET_TRY(task_timeout, watcher->Get<double>("limit"));
    limit_ = (std::min)(limit_, Milliseconds(task_timeout));
    return Check(env_, napi_create_reference(env_, watcher->raw(), 1, &watcher_));
  }

  Result<Object> Register() {
    if (!OnThisThread().listening) PARAPET_TRY(OnExit(Env(env_), Bind<StopAll>));
    OnThisThread().listening = true;
    PARAPET_TRY(Check(env_, napi_get_uv_event_loop(env_, &loop_)));
    PARAPET_TRY(name, ToValue(env_, name_));
    PARAPET_TRY(Check(env_, napi_async_init(env_, nullptr, name, &context_)));
    const auto abandon = [](napi_async_cleanup_hook_handle, void* run) { static_cast<Run*>(run)->Abandon(); };
    PARAPET_TRY(Check(env_, napi_add_async_cleanup_hook(env_, abandon, this, &cleanup_)));
    napi_value promise = nullptr;
    PARAPET_TRY(Check(env_, napi_create_promise(env_, &deferred_, &promise)));
    return Object(Checked(), env_, promise);
  }

  void Queue() {
    OnThisThread().runs.insert(this);
    request_.data = timer_.data = this;
    uv_timer_init(loop_, &timer_);
    Arm(Milliseconds::zero());
    const auto work = [](uv_work_t* request) {
      Run& run = *static_cast<Run*>(request->data);
      run.clock_.Start();
      if (!run.token_.Expired()) run.Work(run.token_);
      run.returned_ = true;
    };
    uv_queue_work(loop_, &request_, work,
                  [](uv_work_t* request, int) { static_cast<Run*>(request->data)->Finish(); });
  }

  // The clock is read several times within the limit, so that a freeze costs the task only a part of it.
  void Arm(Milliseconds elapsed) {
    constexpr Milliseconds kShortest{10};
    constexpr Milliseconds kLongest{60'000};
    if (limit_ == kNoLimit) return;
    wait_ = (std::min)(limit_ - elapsed, std::clamp(limit_ / 8, kShortest, kLongest));
    const auto tick = [](uv_timer_t* timer) { static_cast<Run*>(timer->data)->Tick(); };
    uv_timer_start(&timer_, tick, static_cast<uint64_t>(std::ceil(wait_.count())), 0);
  }

  void Tick() {
    if (returned_ || deferred_ == nullptr) return;
    const Milliseconds elapsed = clock_.Read(wait_);
    if (elapsed < limit_) return Arm(elapsed);
    if (const Milliseconds more = Extension(elapsed); more.count() > 0) {
      limit_ = elapsed + more;
      own_limit_ = (std::max)(own_limit_, limit_);
      return Arm(elapsed);
    }
    InScope([&] { Expire(elapsed); });
  }

  void Expire(Milliseconds elapsed) {
    auto made = TimeoutError(elapsed);
    if (!made.Ok()) return Stop(Access::TakeError(made));
    if (const auto error = Access::TakeValue(made)) return Stop(Error(Failure{{}, error->raw(), true}));
    // Parapet only reports, so what is left is the task's own limit.
    limit_ = own_limit_;
    Arm((std::min)(elapsed, limit_));
  }

  Result<std::optional<Object>> TimeoutError(Milliseconds elapsed) {
    if (watcher_ == nullptr) {
      PARAPET_TRY(error, PlainTimeoutError(Env(env_), name_, limit_, elapsed));
      return error;
    }
    napi_value watcher = nullptr;
    PARAPET_TRY(Check(env_, napi_get_reference_value(env_, watcher_, &watcher)));
    PARAPET_TRY(expire, Object(Checked(), env_, watcher).Get<Function>("expire"));
    return expire.Call<std::optional<Object>>(limit_.count(), elapsed.count(), limit_ >= own_limit_);
  }

  void Stop(Error error) {
    token_.expired_ = true;
    Settle(std::move(error));
  }

  void Abandon() {
    if (deferred_ == nullptr) return;
    uv_cancel(reinterpret_cast<uv_req_t*>(&request_));
    InScope([&] { Stop(Error("The thread that started " + name_ + " is ending", "ERR_INVALID_STATE")); });
  }

  void Finish() {
    if (token_.Expired()) {
      Abandon();
      Killed();
    } else {
      InScope([&] { Settle(std::nullopt); });
    }
    OnThisThread().runs.erase(this);
    uv_close(reinterpret_cast<uv_handle_t*>(&timer_),
             [](uv_handle_t* timer) { delete static_cast<Run*>(timer->data); });
  }

  // Clearing `deferred_` is what makes `done` run once.
  void Settle(std::optional<Error> failure) {
    napi_deferred deferred = std::exchange(deferred_, nullptr);
    auto result = Done(Env(env_), std::move(failure));
    if (result.Ok()) {
      napi_resolve_deferred(env_, deferred, Access::TakeValue(result));
    } else {
      napi_reject_deferred(env_, deferred, ToException(env_, Access::TakeError(result)));
    }
  }

  // Closing the callback scope runs the promise's reactions.
  template <typename F>
  void InScope(F action) {
    napi_handle_scope handles = nullptr;
    napi_callback_scope callback = nullptr;
    napi_open_handle_scope(env_, &handles);
    napi_open_callback_scope(env_, nullptr, context_, &callback);
    action();
    napi_close_callback_scope(env_, callback);
    napi_close_handle_scope(env_, handles);
  }

  napi_env env_;
  std::string name_;
  Token token_;
  TaskClock clock_;
  std::atomic<bool> returned_{false};

  Milliseconds limit_{};      // the next deadline, as running time
  Milliseconds own_limit_{};  // holds in every mode; never below `limit_`
  Milliseconds wait_{};

  napi_ref watcher_ = nullptr;
  napi_deferred deferred_ = nullptr;
  napi_async_context context_ = nullptr;
  napi_async_cleanup_hook_handle cleanup_ = nullptr;
  uv_loop_t* loop_ = nullptr;
  uv_work_t request_{};
  uv_timer_t timer_{};
};

}  // namespace parapet::detail
