// A thread that runs JavaScript, as far as the watchdog needs it to end a blocked file call.
#pragma once

#include <atomic>

#include "interrupt.h"

namespace parapet::pool {

class LoopThread {
 public:
  // Where the thread is. Only Node's file calls are known to take a failed read of a pipe or socket well.
  enum class Place { kElsewhere, kFileCall, kEndlessRead };

  // Both on the thread itself.
  LoopThread();
  ~LoopThread();
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;

  void MoveTo(Place place) { place_.store(place, std::memory_order_relaxed); }
  bool TakeFailure() { return signal_ != nullptr && signal_->TakeFailure(); }

 private:
  static void OnOverdue(pid_t thread);
  void Unblock();

  const pid_t id_;
  const int syscall_file_;
  Interruptible* const signal_;
  std::atomic<Place> place_{Place::kElsewhere};
};

}  // namespace parapet::pool
