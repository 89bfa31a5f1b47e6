#include "loop/snapshot.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <vector>

#include "loop/cpu.h"
#include "loop/nanos.h"
#include "loop/proc_file.h"

namespace parapet {
namespace {

constexpr int kSignalOffset = 11;
constexpr Nanos kPatience = 500 * kMillisecond;
constexpr int kMaxDescriptors = 1 << 16;

struct Range {
  void* start;
  size_t size;
};

struct Order {
  pid_t thread;
  const std::function<std::string()>* describe;
  std::vector<Range> unforked;
  int pipe;
  std::atomic<pid_t> child{0};  // Set by the handler when it is done with this order; -1 if it failed.
};

// Whoever takes the order out owns it: the handler, or the watchdog when it stops waiting.
std::atomic<Order*> pending{nullptr};

// V8 marks its heap as not to be copied by fork.
std::vector<Range> FindUnforkedMemory() {
  const std::string text = ReadProcFile("/proc/self/smaps");
  std::vector<Range> ranges;
  Range range{};
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string_view line(text.data() + start, end - start);
    char* rest = nullptr;
    const uintptr_t from = std::strtoull(&text[start], &rest, 16);
    if (*rest == '-') range = {reinterpret_cast<void*>(from), std::strtoull(rest + 1, nullptr, 16) - from};
    if (line.starts_with("VmFlags:") && line.find(" dc") != std::string_view::npos) ranges.push_back(range);
  }
  return ranges;
}

// The copy must leave no trace: it has none of the application's descriptors, and dumps no core.
[[noreturn]] void RunCopy(const Order& order) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_DUMPABLE, 0);
  for (const int fatal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGABRT, SIGFPE}) {
    std::signal(fatal, [](int) { _exit(EXIT_FAILURE); });
  }
  const int pipe = dup2(order.pipe, STDIN_FILENO);
  if (syscall(SYS_close_range, pipe + 1, ~0U, 0) != 0) {
    for (int descriptor = pipe + 1; descriptor < kMaxDescriptors; descriptor++) close(descriptor);
  }
  cpu::UnlockProtectionKeys();
  const std::string text = (*order.describe)() + '\0';
  _exit(write(pipe, text.data(), text.size()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

void OnSignal(int) {
  Order* order = pending.exchange(nullptr);
  if (order == nullptr) return;
  const int saved_errno = errno;
  pid_t child = -1;
  if (order->thread == gettid()) {
    for (const Range& range : order->unforked) madvise(range.start, range.size, MADV_DOFORK);
    // The raw call runs no fork handlers, and with no exit signal the application sees no child.
    child = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
    if (child == 0) RunCopy(*order);
    for (const Range& range : order->unforked) madvise(range.start, range.size, MADV_DONTFORK);
  }
  order->child = child;
  errno = saved_errno;
}

// The signal is used only if the application has not taken it.
bool ClaimSignal(int number) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0) return false;
  if (action.sa_handler != SIG_DFL) return action.sa_handler == OnSignal;
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  return sigaction(number, &action, nullptr) == 0;
}

pid_t AwaitFork(Order& order) {
  for (const Nanos deadline = Now() + kPatience; order.child == 0; usleep(500)) {
    if (Now() > deadline && pending.exchange(nullptr) != nullptr) return -1;
  }
  return order.child;
}

// The text counts only if its closing zero byte arrives. The copy may well deadlock instead.
std::string AwaitText(int pipe) {
  std::string text;
  std::array<char, 4096> chunk{};
  pollfd readable{pipe, POLLIN, 0};
  while (poll(&readable, 1, kPatience / kMillisecond) > 0) {
    const ssize_t size = read(pipe, chunk.data(), chunk.size());
    if (size <= 0) break;
    text.append(chunk.data(), static_cast<size_t>(size));
    if (text.back() == '\0') return text.substr(0, text.size() - 1);
  }
  return {};
}

}  // namespace

std::string DescribeInSnapshot(pid_t thread, const std::function<std::string()>& describe) {
#if defined(__SANITIZE_THREAD__)
  return {};  // ThreadSanitizer defers signal handlers, and cannot follow a raw fork.
#endif
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const int number = SIGRTMIN + kSignalOffset;
  std::array<int, 2> ends{};
  if (!ClaimSignal(number) || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  Order order{.thread = thread, .describe = &describe, .unforked = FindUnforkedMemory(), .pipe = ends[1]};
  pending = &order;
  syscall(SYS_tgkill, getpid(), thread, number);
  const pid_t child = AwaitFork(order);
  close(ends[1]);
  std::string text = child > 0 ? AwaitText(ends[0]) : std::string();
  close(ends[0]);
  if (child > 0) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, __WCLONE);
  }
  return text;
}

}  // namespace parapet
