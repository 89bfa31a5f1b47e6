#include "blocked_call.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <vector>

namespace parapet::pool {
namespace {

enum class Subject { kNone, kDescriptor, kFirstPath, kSecondPath, kThirdPath };

Subject SubjectOf(long number) {
  switch (number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_getdents64:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_fstat:
    case SYS_fstatfs:
    case SYS_ftruncate:
    case SYS_fchmod:
    case SYS_fchown:
    case SYS_sendfile:
    case SYS_copy_file_range:
      return Subject::kDescriptor;
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_statfs:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_rename:
    case SYS_link:
    case SYS_chmod:
    case SYS_chown:
    case SYS_lchown:
    case SYS_truncate:
    case SYS_chdir:
      return Subject::kFirstPath;
    case SYS_openat:
    case SYS_statx:
    case SYS_newfstatat:
    case SYS_faccessat:
    case SYS_readlinkat:
    case SYS_unlinkat:
    case SYS_mkdirat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_linkat:
    case SYS_symlink:
    case SYS_fchmodat:
    case SYS_fchownat:
    case SYS_utimensat:
    case SYS_inotify_add_watch:
      return Subject::kSecondPath;
    case SYS_symlinkat:
      return Subject::kThirdPath;
    default:
      return Subject::kNone;
  }
}

// The other thread may have freed the memory by now, so the kernel does the copying.
size_t CopyFrom(uint64_t address, void* target, size_t size) {
  const iovec to{target, size};
  const iovec from{reinterpret_cast<void*>(address), size};
  return static_cast<size_t>(std::max<ssize_t>(process_vm_readv(getpid(), &to, 1, &from, 1, 0), 0));
}

std::string PathArgument(const BlockedCall& call) {
  const Subject subject = SubjectOf(call.number);
  if (subject < Subject::kFirstPath) return {};
  std::array<char, PATH_MAX + 1> text{};
  CopyFrom(call.arguments[static_cast<size_t>(subject) - static_cast<size_t>(Subject::kFirstPath)],
           text.data(), PATH_MAX);
  return text.data();
}

}  // namespace

bool BlockedCall::MayFail() const { return SubjectOf(number) != Subject::kNone; }

int BlockedCall::Descriptor() const {
  const Subject subject = SubjectOf(number);
  // statx and utimensat stand in for fstat and futimes when they get no path.
  const bool has_one =
      subject == Subject::kDescriptor || (subject == Subject::kSecondPath && PathArgument(*this).empty());
  return has_one ? std::max(static_cast<int>(arguments[0]), -1) : -1;
}

std::string BlockedCall::Path() const {
  const int descriptor = Descriptor();
  return descriptor < 0 ? PathArgument(*this) : PathOfDescriptor(descriptor);
}

uint64_t BlockedCall::BytesToWrite() const {
  if (number == SYS_write || number == SYS_pwrite64) return arguments[2];
  if (number != SYS_writev && number != SYS_pwritev) return 0;
  std::vector<iovec> parts(std::min<uint64_t>(arguments[2], IOV_MAX));
  CopyFrom(arguments[1], parts.data(), parts.size() * sizeof(iovec));
  uint64_t total = 0;
  for (const iovec& part : parts) total += part.iov_len;
  return total;
}

uint32_t BlockedCall::Fingerprint() const {
  uint64_t hash = stack ^ resume;
  for (const uint64_t argument : arguments) hash = (hash ^ argument) * 0x9e3779b97f4a7c15U;
  return static_cast<uint32_t>(hash >> 32);
}

int OpenThreadFile(pid_t thread, const char* name) {
  return open(("/proc/self/task/" + std::to_string(thread) + "/" + name).c_str(), O_RDONLY | O_CLOEXEC);
}

std::optional<BlockedCall> ReadBlockedCall(int syscall_file) {
  std::array<char, 256> line{};
  if (pread(syscall_file, line.data(), line.size() - 1, 0) <= 0 || line[0] < '0' || line[0] > '9') return {};
  BlockedCall call;
  char* rest = line.data();
  call.number = std::strtol(rest, &rest, 10);
  for (uint64_t& argument : call.arguments) argument = std::strtoull(rest, &rest, 16);
  call.stack = std::strtoull(rest, &rest, 16);
  call.resume = std::strtoull(rest, &rest, 16);
  return call;
}

std::string PathOfDescriptor(int descriptor) {
  std::array<char, PATH_MAX> text;
  const ssize_t size =
      readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), text.data(), text.size());
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace parapet::pool
