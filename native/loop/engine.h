#pragma once

// All that depends on V8's version or on its internals. The start-up self-test tries each of these.

#include <v8.h>

#include <cstdint>

#include "loop/cpu.h"

namespace parapet::engine {

// Has StackGuard::HandleInterrupts fail once, to see the value by which it says that an exception is
// pending. Returns 0 if that cannot be done.
uintptr_t LearnExceptionMarker(v8::Isolate* isolate, void* handle_interrupts);

// Makes `error` the pending exception, as V8's own runtime functions do.
void SetPendingException(v8::Isolate* isolate, v8::Local<v8::Value> error);

// Whether V8 holds back a requested interrupt, as it does at a breakpoint. Safe from any thread.
bool IsHoldingInterrupts(v8::Isolate* isolate);

// Where the stack holds the function that called into V8's runtime, or null. `runtime` is the frame of
// a runtime function that JavaScript called.
uintptr_t* CallingFunctionSlot(const cpu::Frame* runtime);

v8::Local<v8::Value> HandleFromSlot(uintptr_t* slot);
uintptr_t AddressOf(v8::Local<v8::Value> value);

// Compiles and runs `source` with V8's %Natives allowed.
v8::MaybeLocal<v8::Value> RunWithNatives(v8::Local<v8::Context> context, v8::Local<v8::String> source);

}  // namespace parapet::engine
