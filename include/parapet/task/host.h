// What a task asks of the thread's JavaScript: Parapet's hook if it is loaded, and the exit event.
#pragma once

#include <cmath>
#include <string>

#include "../napi/env.h"
#include "clock.h"

namespace parapet::detail {

// src/timeouts/addon-tasks.ts has the other side. A compiled addon outlives the version of Parapet
// that it was built with, so a change to the hook needs a new key beside this one.
inline constexpr const char* kTaskHook = "parapet.addon-tasks.v1";

inline Result<Object> Process(Env env) {
  PARAPET_TRY(global, env.Global());
  return global.Get<Object>("process");
}

// Tells Parapet that a task begins. Gives its `{ limit, expire }`, or nothing if it is not loaded.
inline Result<std::optional<Object>> Announce(Env env, const std::string& name) {
  PARAPET_TRY(global, env.Global());
  PARAPET_TRY(symbol, global.Get<Object>("Symbol"));
  PARAPET_TRY(symbol_for, symbol.Get<Function>("for"));
  PARAPET_TRY(key, symbol_for.Call(kTaskHook));
  PARAPET_TRY(process, Process(env));
  PARAPET_TRY(hook, process.Get<std::optional<Function>>(key));
  if (!hook) return std::nullopt;
  return hook->Call<std::optional<Object>>(name);
}

// Has the properties of Parapet's TimeoutError, for where that class is not loaded.
inline Result<Object> PlainTimeoutError(Env env, const std::string& name, Milliseconds limit,
                                        Milliseconds elapsed) {
  constexpr int kServiceUnavailable = 503;
  const std::string message = name + " ran past its limit of " + DescribeNumber(limit.count()) + " ms";
  const Value created(env.raw(), ToException(env.raw(), Error(message, "ERR_PARAPET_TIMEOUT")));
  PARAPET_TRY(error, created.As<Object>());
  PARAPET_TRY(error.Set("name", "TimeoutError"));
  PARAPET_TRY(error.Set("stack", "TimeoutError: " + message));
  PARAPET_TRY(error.Set("status", kServiceUnavailable));
  PARAPET_TRY(error.Set("statusCode", kServiceUnavailable));
  PARAPET_TRY(error.Set("limit", limit.count()));
  PARAPET_TRY(error.Set("elapsed", std::round(elapsed.count() * 10) / 10));
  return error;
}

inline Result<void> OnExit(Env env, napi_callback listener) {
  napi_value function = nullptr;
  PARAPET_TRY(Check(env.raw(), napi_create_function(env.raw(), "stopTasks", NAPI_AUTO_LENGTH, listener,
                                                    nullptr, &function)));
  PARAPET_TRY(process, Process(env));
  PARAPET_TRY(on, process.Get<Function>("on"));
  PARAPET_TRY(on.CallOn(process, "exit", Value(env.raw(), function)));
  return {};
}

}  // namespace parapet::detail
