// The V8 form, which NAN addons use too. napi.cc gives JavaScript the same functions.
#include <node.h>
#include <parapet/safe_v8.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>

namespace {

using v8::ArrayBufferView;
using v8::Function;
using v8::Isolate;
using v8::Local;
using v8::Object;
using v8::Value;
using Args = const v8::FunctionCallbackInfo<Value>&;

auto Throw(Isolate* isolate) {
  return [isolate](Local<Value> error) { isolate->ThrowException(error); };
}

template <typename T = Local<Value>>
auto Return(Args args) {
  return [&args](T value) { args.GetReturnValue().Set(value); };
}

safeV8::Outcome ReturnText(Args args, const std::string& text) {
  // With takes a MaybeLocal too, and fails if it is empty, as it is for a string that is too long.
  const auto length = static_cast<int>(std::min<size_t>(text.size(), INT32_MAX));
  const auto made =
      v8::String::NewFromUtf8(args.GetIsolate(), text.data(), v8::NewStringType::kNormal, length);
  return safeV8::With(args.GetIsolate(), made).onVal(Return(args));
}

void Repeat(Args args) {
  safeV8::With(args.GetIsolate(), args[0], args[1])
      .onVal([&](const std::string& text, std::optional<uint8_t> count) {
        if (text.size() > 65536) return safeV8::RangeError(args.GetIsolate(), "The text is too long");
        std::string repeated;
        for (int done = 0; done < count.value_or(2); ++done) repeated += text;
        return ReturnText(args, repeated);
      })
      .onFail(Throw(args.GetIsolate()));
}

void Fill(Args args) {
  Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0], args[1])
      .onVal([&](Local<ArrayBufferView> buffer, Local<Object> options) {
        // An inner chain is returned, so that its failure reaches the outer onFail.
        return safeV8::Get(isolate, options, "value").onVal([&](uint8_t value) {
          return safeV8::Borrow(isolate, buffer).onVal([&](std::span<uint8_t> bytes) {
            std::ranges::fill(bytes, value);
          });
        });
      })
      .onFail(Throw(isolate));
}

void Sum(Args args) {
  Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0])
      .onVal([&](Local<ArrayBufferView> buffer) {
        return safeV8::Borrow(isolate, buffer).onVal([&](std::span<const double> numbers) {
          args.GetReturnValue().Set(std::accumulate(numbers.begin(), numbers.end(), 0.0));
        });
      })
      .onFail(Throw(isolate));
}

// Checks that the first argument is a `Target`, and returns what `operation` gives for it.
template <typename Target, typename F>
void Answer(Args args, F operation) {
  Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0])
      .onVal([&](Local<Target> target) { return operation(isolate, target).onVal(Return(args)); })
      .onFail(Throw(isolate));
}

void Get(Args args) {
  Answer<Object>(args, [&](auto isolate, auto object) { return safeV8::Get(isolate, object, args[1]); });
}

void Set(Args args) {
  Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0])
      .onVal([&](Local<Object> object) { return safeV8::Set(isolate, object, args[1], args[2]); })
      .onFail(Throw(isolate));
}

void Has(Args args) {
  Answer<Object>(args, [&](auto isolate, auto object) { return safeV8::Has(isolate, object, args[1]); });
}

void Remove(Args args) {
  Answer<Object>(args, [&](auto isolate, auto object) { return safeV8::Delete(isolate, object, args[1]); });
}

void Keys(Args args) { Answer<Object>(args, safeV8::OwnNames); }

void Text(Args args) { Answer<Value>(args, safeV8::ToString); }

void Integer(Args args) {
  Isolate* isolate = args.GetIsolate();
  safeV8::Coerce<int32_t>(isolate, args[0]).onVal(Return<int32_t>(args)).onFail(Throw(isolate));
}

void Call(Args args) {
  Answer<Function>(
      args, [&](auto isolate, auto callee) { return safeV8::Call(isolate, callee, args[1], args[2]); });
}

void Construct(Args args) {
  Answer<Function>(args, [&](auto isolate, auto callee) { return safeV8::New(isolate, callee, args[1]); });
}

struct Counter {
  explicit Counter(int32_t start) : total(start) {}
  double total;
};

struct Label {
  explicit Label(std::string content) : text(std::move(content)) {}
  std::string text;
};

template <typename Native, typename Argument>
void Create(Args args) {
  Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0])
      .onVal([&](Argument argument) {
        if (!args.IsConstructCall()) return safeV8::TypeError(isolate, "The class must be called with new");
        return safeV8::Wrap(isolate, args.This(), std::make_unique<Native>(std::move(argument)));
      })
      .onFail(Throw(isolate));
}

void Add(Args args) {
  safeV8::With(args.GetIsolate(), args.This(), args[0])
      .onVal([&](Counter* self, int32_t amount) { args.GetReturnValue().Set(self->total += amount); })
      .onFail(Throw(args.GetIsolate()));
}

void Merge(Args args) {
  safeV8::With(args.GetIsolate(), args.This(), args[0])
      .onVal([&](Counter* self, const Counter* other) {
        args.GetReturnValue().Set(self->total += other->total);
      })
      .onFail(Throw(args.GetIsolate()));
}

void Read(Args args) {
  safeV8::With(args.GetIsolate(), args.This())
      .onVal([&](const Label* self) { return ReturnText(args, self->text); })
      .onFail(Throw(args.GetIsolate()));
}

}  // namespace

NODE_MODULE_INIT(/* exports, module, context */) {
  Isolate* isolate = Isolate::GetCurrent();
  NODE_SET_METHOD(exports, "repeat", Repeat);
  NODE_SET_METHOD(exports, "fill", Fill);
  NODE_SET_METHOD(exports, "sum", Sum);
  NODE_SET_METHOD(exports, "get", Get);
  NODE_SET_METHOD(exports, "set", Set);
  NODE_SET_METHOD(exports, "has", Has);
  NODE_SET_METHOD(exports, "remove", Remove);
  NODE_SET_METHOD(exports, "keys", Keys);
  NODE_SET_METHOD(exports, "text", Text);
  NODE_SET_METHOD(exports, "integer", Integer);
  NODE_SET_METHOD(exports, "call", Call);
  NODE_SET_METHOD(exports, "construct", Construct);

  const auto counter = v8::FunctionTemplate::New(isolate, Create<Counter, int32_t>);
  counter->PrototypeTemplate()->Set(isolate, "add", v8::FunctionTemplate::New(isolate, Add));
  counter->PrototypeTemplate()->Set(isolate, "merge", v8::FunctionTemplate::New(isolate, Merge));
  const auto label = v8::FunctionTemplate::New(isolate, Create<Label, std::string>);
  label->PrototypeTemplate()->Set(isolate, "read", v8::FunctionTemplate::New(isolate, Read));
  safeV8::Set(isolate, exports, "Counter", counter->GetFunction(context))
      .onVal([&] { return safeV8::Set(isolate, exports, "Label", label->GetFunction(context)); })
      .onFail(Throw(isolate));
  static_cast<void>(module);
}
