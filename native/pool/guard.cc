// The `fileCalls` section: stand-ins for the functions of Node's fs binding. They are native so that a
// synchronous call gains no stack frame, and its errors read as on plain Node.
#include <node.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <memory>

#include "loop_thread.h"
#include "section.h"
#include "values.h"

namespace parapet::pool {
namespace {

// Keep in step with `Watch` in src/timeouts/pool/native.ts.
enum class Watch : uint32_t { kNothing, kStreams, kEndlessRead };

struct Guards;

struct Guard {
  Guards& all;
  // Where an asynchronous call has its request.
  int request_index;
  Watch watch;
  v8::Global<v8::Function> original, submit, admit, wait, stopped;
};

struct Guards {
  LoopThread thread;
  std::deque<Guard> list;
  // Not 0 while any thread of the process refuses a file.
  std::shared_ptr<v8::BackingStore> refusing;
  bool always_ask = false;
  // stdin, and stdout and stderr if they are terminals.
  const std::array<bool, 3> interactive{true, isatty(STDOUT_FILENO) == 1, isatty(STDERR_FILENO) == 1};
};

template <typename T>
T& DataOf(const Arguments& args) {
#if V8_MAJOR_VERSION * 100 + V8_MINOR_VERSION >= 1403
  return *static_cast<T*>(args.Data().As<v8::External>()->Value(v8::kExternalPointerTypeTagDefault));
#else
  return *static_cast<T*>(args.Data().As<v8::External>()->Value());
#endif
}

v8::Local<v8::Value> AsData(v8::Isolate* isolate, void* pointer) {
#if V8_MAJOR_VERSION * 100 + V8_MINOR_VERSION >= 1403
  return v8::External::New(isolate, pointer, v8::kExternalPointerTypeTagDefault);
#else
  return v8::External::New(isolate, pointer);
#endif
}

double CoarseNow() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (static_cast<double>(now.tv_sec) * 1e3) + (static_cast<double>(now.tv_nsec) / 1e6);
}

bool MayBeInteractive(v8::Isolate* isolate, const Guards& all, v8::Local<v8::Value> file) {
  if (file->IsUint32()) {
    const uint32_t descriptor = file.As<v8::Uint32>()->Value();
    return descriptor < all.interactive.size() && all.interactive[descriptor];
  }
  constexpr int kLongestDeviceName = 20;
  if (!file->IsString() || file.As<v8::String>()->Length() > kLongestDeviceName) return false;
  const v8::String::Utf8Value text(isolate, file);
  const std::string_view path(*text, static_cast<size_t>(text.length()));
  return path.starts_with("/dev/") || path.starts_with("/proc/self/fd/");
}

bool MustAsk(const Guard& guard, const Arguments& args) {
  const Guards& all = guard.all;
  if (all.always_ask) return true;
  if (all.refusing && __atomic_load_n(static_cast<int32_t*>(all.refusing->Data()), __ATOMIC_RELAXED) != 0)
    return true;
  return guard.watch != Watch::kNothing && MayBeInteractive(args.GetIsolate(), all, args[0]);
}

void CallGuarded(const Arguments& args) {
  v8::Isolate* isolate = args.GetIsolate();
  const Guard& guard = DataOf<Guard>(args);
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  std::array<v8::Local<v8::Value>, 12> values;
  int count = std::min(args.Length(), static_cast<int>(values.size()));
  for (int index = 0; index < count; index++) values[index] = args[index];
  v8::Local<v8::Value> result;
  const auto call = [&](const v8::Global<v8::Function>& function) {
    if (!function.Get(isolate)->Call(context, args.This(), count, values.data()).ToLocal(&result))
      return false;
    args.GetReturnValue().Set(result);
    return true;
  };

  if (guard.request_index < count && !values[guard.request_index]->IsUndefined()) {
    call(guard.submit);
    return;
  }
  if (MustAsk(guard, args)) {
    if (!call(guard.admit)) return;
    if (result->IsTrue()) {
      call(guard.wait);
      return;
    }
  }

  LoopThread& thread = guard.all.thread;
  const double start = CoarseNow();
  {
    v8::TryCatch caught(isolate);
    thread.TakeFailure();
    thread.MoveTo(guard.watch == Watch::kEndlessRead ? LoopThread::Place::kEndlessRead
                                                     : LoopThread::Place::kFileCall);
    call(guard.original);
    thread.MoveTo(LoopThread::Place::kElsewhere);
    if (caught.HasTerminated()) return;
    if (!thread.TakeFailure()) {
      if (caught.HasCaught()) caught.ReThrow();
      return;
    }
  }
  std::shift_right(values.begin(), values.end(), 1);
  values[0] = ToValue(isolate, CoarseNow() - start);
  count = std::min(count + 1, static_cast<int>(values.size()));
  call(guard.stopped);
}

void MakeGuard(const Arguments& args) {
  using Function = v8::Local<v8::Function>;
  v8::Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0], args[1], args[2], args[3], args[4], args[5], args[6])
      .onVal([&](uint8_t request_index, uint32_t watch, Function original, Function submit, Function admit,
                 Function wait, Function stopped) {
        auto& all = DataOf<Guards>(args);
        const auto keep = [isolate](Function function) {
          return v8::Global<v8::Function>(isolate, function);
        };
        all.list.push_back({all, request_index, static_cast<Watch>(watch), keep(original), keep(submit),
                            keep(admit), keep(wait), keep(stopped)});
        Function guard;
        if (v8::Function::New(isolate->GetCurrentContext(), CallGuarded, AsData(isolate, &all.list.back()), 0,
                              v8::ConstructorBehavior::kThrow)
                .ToLocal(&guard)) {
          args.GetReturnValue().Set(guard);
        }
      })
      .onFail(ThrowIn(isolate));
}

void AskWhile(const Arguments& args) {
  safeV8::With(args.GetIsolate(), args[0])
      .onVal([&](v8::Local<v8::SharedArrayBuffer> word) {
        if (word->ByteLength() >= sizeof(int32_t)) DataOf<Guards>(args).refusing = word->GetBackingStore();
      })
      .onFail(ThrowIn(args.GetIsolate()));
}

const Section section("fileCalls", [](v8::Isolate* isolate, const Exports& exports) {
  auto* guards = new Guards;
  node::AddEnvironmentCleanupHook(isolate, [](void* all) { delete static_cast<Guards*>(all); }, guards);
  const v8::Local<v8::Value> data = AsData(isolate, guards);
  exports.Function("guard", MakeGuard, data);
  exports.Function("askWhile", AskWhile, data);
  exports.Function("askAlways", [](const Arguments& args) { DataOf<Guards>(args).always_ask = true; }, data);
});

}  // namespace
}  // namespace parapet::pool
