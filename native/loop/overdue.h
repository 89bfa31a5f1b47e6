#pragma once

#include <sys/types.h>

#include <atomic>

namespace parapet {

// Called on the watchdog thread, about once a millisecond at first and once a tick later on, for as long
// as a callback is past its limit and `thread` has not reached JavaScript again. Never called in report
// mode. It may end the system call that the thread is blocked in, and must not block itself.
using OverdueHandler = void (*)(pid_t thread);
inline std::atomic<OverdueHandler> overdue_handler{nullptr};

}  // namespace parapet
