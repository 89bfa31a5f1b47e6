// How long a task has run. Time in the pool's queue is left out, and so is time for which the whole
// process was frozen, as by SIGSTOP or a paused container.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>

namespace parapet {

using Milliseconds = std::chrono::duration<double, std::milli>;

namespace detail {

class TaskClock {
 public:
  // On the pool's thread. Everything else is for the event loop's thread.
  void Start() { started_.store(Now().count()); }

  // `waited` is how long after the previous reading this one was due.
  Milliseconds Read(Milliseconds waited) {
    const Milliseconds now = Now();
    const Milliseconds used = ProcessorTime();
    const Milliseconds started{started_.load()};
    if (started > Milliseconds::zero()) {
      // A reading is late when the loop was busy, which uses the processor, or frozen, which does not.
      const Milliseconds credible = (std::max)(waited, used - used_) + kLateness;
      elapsed_ += std::clamp(now - (std::max)(read_, started), Milliseconds::zero(), credible);
    }
    read_ = now;
    used_ = used;
    return elapsed_;
  }

 private:
  // What a loaded machine may add to a timer.
  static constexpr Milliseconds kLateness{100};

  static Milliseconds Now() { return std::chrono::steady_clock::now().time_since_epoch(); }
  static Milliseconds ProcessorTime() {
    return std::chrono::duration<double>(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  }

  std::atomic<double> started_{0};
  Milliseconds read_ = Now();
  Milliseconds used_ = ProcessorTime();
  Milliseconds elapsed_{0};
};

}  // namespace detail

}  // namespace parapet
