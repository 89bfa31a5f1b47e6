#pragma once

#include <pthread.h>

namespace parapet::pool {

// Starts a thread that nobody joins. Unlike std::thread, it survives a refusal by the system.
inline bool StartDetached(const char* name, void (*run)()) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{2} << 20);
  pthread_t thread;
  const auto start = [](void* function) -> void* {
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  const bool started = pthread_create(&thread, &attributes, start, reinterpret_cast<void*>(run)) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) return false;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return true;
}

}  // namespace parapet::pool
