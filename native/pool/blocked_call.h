// What a thread is blocked in, as /proc/self/task/TID/syscall tells. Specific to Linux on x64.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace parapet::pool {

struct BlockedCall {
  long number = -1;
  std::array<uint64_t, 6> arguments{};
  uint64_t stack = 0;
  // The address after the `syscall` instruction.
  uint64_t resume = 0;

  // Whether this is a file call whose callers expect errors. Never futex, epoll or close.
  bool MayFail() const;
  // The descriptor that the call works on, or -1.
  int Descriptor() const;
  // The path that the call names, or that its descriptor was opened with. Touches no file system.
  std::string Path() const;
  // How many bytes the call was asked to write; 0 for other calls.
  uint64_t BytesToWrite() const;
  // Tells this call from the thread's next one.
  uint32_t Fingerprint() const;
};

// Opens one of a thread's files in /proc. Some of them belong to root once the process has called setuid.
int OpenThreadFile(pid_t thread, const char* name);

// Nothing if the thread is running or gone.
std::optional<BlockedCall> ReadBlockedCall(int syscall_file);

// The path that `descriptor` was opened with, or a word such as "pipe:[7]".
std::string PathOfDescriptor(int descriptor);

}  // namespace parapet::pool
