// How a task's work learns that it should stop.
#pragma once

#include <atomic>

namespace parapet {

namespace detail {
class Run;
}

class Token {
 public:
  Token() = default;
  Token(const Token&) = delete;
  Token& operator=(const Token&) = delete;

  // One load, so an inner loop can afford it. Once it is true, what `work` returns is dropped.
  [[nodiscard]] bool Expired() const { return expired_.load(std::memory_order_relaxed); }

 private:
  friend class detail::Run;

  std::atomic<bool> expired_{false};
};

}  // namespace parapet
