#include "loop/boundaries.h"

#include <algorithm>
#include <utility>

namespace parapet {
namespace {

// Node's and V8's own tasks end with a checkpoint as well, but call no JavaScript.
thread_local bool has_called_script = false;

void OnCall(v8::Isolate*) { has_called_script = true; }

// There is one writer, so this needs no locked instruction.
void Increment(std::atomic<uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

template <class Handle>
uv_handle_t* AsHandle(Handle* handle) {
  return reinterpret_cast<uv_handle_t*>(handle);
}

template <class Handle>
Boundaries* OwnerOf(Handle* handle) {
  return static_cast<Boundaries*>(handle->data);
}

}  // namespace

Boundaries::Boundaries(v8::Isolate* isolate, uv_loop_t* loop, bool precise)
    : isolate_(isolate),
      loop_(loop),
      precise_(precise),
      words_(v8::SharedArrayBuffer::NewBackingStore(isolate, kWords * sizeof(int32_t))),
      marked_at_(Now()) {
  SetAttentive(true);
  isolate->AddMicrotasksCompletedCallback(OnCheckpoint, this);
  isolate->AddBeforeCallEnteredCallback(OnCall);
  uv_prepare_init(loop, &before_poll_);
  uv_check_init(loop, &after_poll_);
  uv_timer_init(loop, &first_timer_);
  before_poll_.data = after_poll_.data = first_timer_.data = this;
  // Timers that are due already run before the first poll, and this one before them.
  uv_timer_start(&first_timer_, [](uv_timer_t* handle) { OwnerOf(handle)->EnterPhase(false); }, 0, 0);
  // libuv runs the newest check handle first, so this one comes before Node's immediates.
  uv_prepare_start(&before_poll_, [](uv_prepare_t* handle) { OwnerOf(handle)->EnterPhase(true); });
  uv_check_start(&after_poll_, [](uv_check_t* handle) { OwnerOf(handle)->EnterPhase(false); });
  uv_unref(AsHandle(&first_timer_));
  uv_unref(AsHandle(&before_poll_));
  uv_unref(AsHandle(&after_poll_));
}

void Boundaries::Close(void (*done)(void*), void* data) {
  closed_ = done;
  closed_data_ = data;
  isolate_->RemoveMicrotasksCompletedCallback(OnCheckpoint, this);
  isolate_->RemoveBeforeCallEnteredCallback(OnCall);
  uv_close(AsHandle(&first_timer_), nullptr);
  uv_close(AsHandle(&before_poll_), [](uv_handle_t* first) {
    uv_close(AsHandle(&OwnerOf(first)->after_poll_),
             [](uv_handle_t* second) { OwnerOf(second)->closed_(OwnerOf(second)->closed_data_); });
  });
}

void Boundaries::Mark() {
  if (precise_) marked_at_.store(Now(), std::memory_order_relaxed);
  Increment(callback_);
}

void Boundaries::OnCheckpoint(v8::Isolate*, void* data) {
  auto* self = static_cast<Boundaries*>(data);
  if (std::exchange(self->tick_queued_, false)) return;
  if (!self->has_run_timer()) self->LookForTimer();
  self->Mark();
}

void Boundaries::LookForTimer() {
  if (is_polling() || !is_looping_ || !has_called_script || own_timer_) return;
  ran_timer_ = true;
  isolate_->RemoveBeforeCallEnteredCallback(OnCall);
}

void Boundaries::EnterPhase(bool polling) {
  is_looping_ = true;
  polling_.store(polling, std::memory_order_relaxed);
  if (!has_run_timer()) has_called_script = own_timer_ = false;
  if (polling) Increment(turns_);
  if (polling && precise_) {
    busy_until_poll_.store(Now() - static_cast<Nanos>(uv_metrics_idle_time(loop_)),
                           std::memory_order_relaxed);
  }
  Mark();
}

void Boundaries::NoteTick() {
  tick_queued_ = tick_queued_ || v8::MicrotasksScope::IsRunningMicrotasks(isolate_);
}

void Boundaries::NoteUncaught() {
  if (!v8::MicrotasksScope::IsRunningMicrotasks(isolate_)) Mark();
}

void Boundaries::NoteOwnTimer() { own_timer_ = true; }

v8::Local<v8::SharedArrayBuffer> Boundaries::words() const {
  return v8::SharedArrayBuffer::New(isolate_, words_);
}

void Boundaries::SetAttentive(bool attentive) {
  __atomic_store_n(At(kAttention), attentive || precise_ ? 1 : 0, __ATOMIC_RELAXED);
}

Boundaries::Sample Boundaries::Read() const {
  return {.callback = callback_.load(std::memory_order_acquire),
          .request = __atomic_load_n(At(kRequests), __ATOMIC_RELAXED),
          .idle = uv_metrics_idle_time(loop_)};
}

// The first callback after a wait has no stamp. It began when the idle time stopped growing.
Nanos Boundaries::StartOf(const Sample& sample, Nanos now) const {
  if (!precise_) return now;
  const Nanos woke_at = busy_until_poll_.load(std::memory_order_relaxed) + static_cast<Nanos>(sample.idle);
  return std::min(now, std::max(marked_at_.load(std::memory_order_relaxed), woke_at));
}

}  // namespace parapet
