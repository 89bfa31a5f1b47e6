#include "pool_thread.h"

#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace parapet::pool {
namespace {

constexpr int64_t kLeastWork = 200'000;  // Nanoseconds.

struct Range {
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;

  bool Has(uint64_t address) const { return address >= begin && address < end; }
};

// The code and static data of the program or library that holds libuv.
Range FindLibuv() {
  Range found;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* result) {
        Range range;
        for (const auto* part = object->dlpi_phdr; part != object->dlpi_phdr + object->dlpi_phnum; part++) {
          if (part->p_type != PT_LOAD) continue;
          range.begin = std::min(range.begin, object->dlpi_addr + part->p_vaddr);
          range.end = std::max(range.end, object->dlpi_addr + part->p_vaddr + part->p_memsz);
        }
        if (!range.Has(reinterpret_cast<uint64_t>(uv_version_string()))) return 0;
        *static_cast<Range*>(result) = range;
        return 1;
      },
      &found);
  return found;
}

// An idle thread waits on a static of libuv. A task that waits for a lock of its own waits elsewhere.
bool WaitsForWork(const BlockedCall& call) {
  static const Range libuv = FindLibuv();
  return call.number == SYS_futex && libuv.Has(call.arguments[0]);
}

std::optional<uint64_t> ReadCounter(pid_t thread, const char* file, const char* label) {
  const int descriptor = OpenThreadFile(thread, file);
  if (descriptor < 0) return {};
  std::array<char, 4096> text{};
  const bool filled = read(descriptor, text.data(), text.size() - 1) > 0;
  close(descriptor);
  const char* found = filled ? std::strstr(text.data(), label) : nullptr;
  if (found == nullptr) return {};
  return std::strtoull(found + std::strlen(label), nullptr, 10);
}

}  // namespace

void PoolThread::Enrol() {
  id_ = static_cast<pid_t>(syscall(SYS_gettid));
  pthread_getcpuclockid(pthread_self(), &clock_);
  signal_ = Interruptible::Claim();
}

bool PoolThread::OpenFiles() {
  syscall_file_ = OpenThreadFile(id_, "syscall");
  return syscall_file_ >= 0 && signal_ != nullptr;
}

// A thread ends a task by waking the loop with a write. After setuid only its sleeps can be counted.
uint64_t PoolThread::Progress() const {
  if (const auto writes = ReadCounter(id_, "io", "syscw:")) return *writes;
  return ReadCounter(id_, "status", "\nvoluntary_ctxt_switches:").value_or(progress_);
}

void PoolThread::SetIdle() {
  if (busy_) task_++;
  busy_ = false;
  age_ = 0;
}

void PoolThread::Sample(double elapsed) {
  timespec used{};
  if (parked || syscall_file_ < 0 || clock_gettime(clock_, &used) != 0) return SetIdle();
  const int64_t cpu_time = (used.tv_sec * 1'000'000'000) + used.tv_nsec;
  if (cpu_time != cpu_time_) {
    const auto call = Blocked();
    // SIGCONT wakes idle threads too. One that has hardly run may be on its way back to sleep.
    if (!call && cpu_time - std::exchange(woken_at_, cpu_time) < kLeastWork) return;
    cpu_time_ = cpu_time;
    if (call && WaitsForWork(*call)) return SetIdle();
    if (const uint64_t progress = Progress(); !busy_ || progress != progress_) {
      SetIdle();
      progress_ = progress;
      busy_ = true;
      return;
    }
  }
  if (busy_) age_ += elapsed;
}

void PoolThread::Fail(const BlockedCall& call) const {
  if (signal_ != nullptr) signal_->Fail(call);
}

}  // namespace parapet::pool
