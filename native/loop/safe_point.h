#pragma once

#include <v8.h>

#include <string>

#include "loop/sites.h"

namespace parapet {

// How good a place is for a throw. The longer a search lasts, the worse a place it takes.
enum class Safety {
  kClean,       // As if the application's own code had thrown.
  kTolerable,   // Inside Node's JavaScript, whose state may stay half updated.
  kLastResort,  // Outside the `try` blocks of a running function, or in a builtin that Node called.
  kNever,
};

// The JavaScript stack at one poll.
class Place {
 public:
  // Files under `own_folder` are Parapet's.
  Place(v8::Isolate* isolate, const Poll& poll, SiteKind kind, const std::string& own_folder);

  Safety Judge() const;

  // Node ends the process when an async hook throws.
  bool IsInsideAsyncHook() const;

  // Equal for equal stacks.
  uint64_t Signature() const;

  // The function whose frame is on top, leaving out any that were inlined into it. May be empty.
  v8::Local<v8::Function> function() const { return function_; }
  v8::Local<v8::StackFrame> top() const { return trace_->GetFrame(isolate_, 0); }

 private:
  enum class Owner { kApplication, kNode, kScheduler, kNobody };

  Owner OwnerOf(int index) const;
  bool IsFunctionEntry() const;

  v8::Isolate* isolate_;
  SiteKind kind_;
  const std::string& own_folder_;
  v8::Local<v8::StackTrace> trace_;
  v8::Local<v8::Function> function_;
};

// Identifies a poll at the cost of a few reads, well enough to know an immediate repeat.
struct Footprint {
  Footprint() = default;
  Footprint(const Poll& poll, SiteKind kind);
  bool operator==(const Footprint&) const = default;

  void* site = nullptr;
  const void* frame = nullptr;
  const void* code = nullptr;
  uintptr_t function = 0;
};

}  // namespace parapet
