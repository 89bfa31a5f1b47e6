// Each marked line must be reported with that severity and rule, and no other line may be.
#include <nan.h>

#include <string>
#include <vector>

#include "guards.h"

NAN_METHOD(Assert) {
  CHECK(info.Length() == 1);  // error: hard-check
}

NAN_METHOD(Abort) {
  if (!info[0]->IsFunction()) abort();  // error: hard-check
  void* memory = malloc(8);
  if (memory == nullptr) abort();
  free(memory);
}

NAN_METHOD(Maybe) {
  int n = Nan::To<int32_t>(info[0]).FromJust();  // error: unchecked-maybe, warning: implicit-upcall
  info.GetReturnValue().Set(n);
}

NAN_METHOD(MaybeAfterMacro) {
  REQUIRE(0, Number);
  bool flag = Nan::To<bool>(info[1]).FromJust();
  info.GetReturnValue().Set(flag ? Nan::To<int32_t>(info[0]).FromJust() : 0);
}

static v8::Local<v8::Value> First(v8::Local<v8::Object> list) {
  return Nan::Get(list, 0).ToLocalChecked();  // error: unchecked-maybe
}

NAN_METHOD(ThroughHelper) {
  REQUIRE(0, Array);
  info.GetReturnValue().Set(First(info[0].As<v8::Object>()));
}

NAN_METHOD(Empty) {
  REQUIRE(0, Function);
  v8::Local<v8::Value> result;
  Nan::Call(info[0].As<v8::Function>(), info.This(), 0, nullptr).ToLocal(&result);
  info.GetReturnValue().Set(result->IsTrue());  // error: empty-result-use
}

NAN_METHOD(Throw) {
  if (info.Length() < 1) {
    Nan::ThrowTypeError("one argument");  // error: throw-without-return
  }
  srand(1);
}

NAN_METHOD(Status) {
  REQUIRE(0, Object);
  Nan::Set(info[0].As<v8::Object>(), 0, Nan::Null());  // warning: ignored-status
  srand(1);
}

NAN_METHOD(Cast) {
#ifdef _WIN32
  Nan::Callback callback(info[1].As<v8::Function>());  // error: unchecked-cast
#elif defined(__APPLE__)
  REQUIRE(0, Function);
  Nan::Callback callback(info[0].As<v8::Function>());
#else
  Nan::Callback callback(info[0].As<v8::Function>());  // error: unchecked-cast
#endif
#if 0
  info[2].As<v8::Array>()->Length();
#endif
}

NAN_METHOD(CastThenTest) {
  v8::Local<v8::Array> list = info[0].As<v8::Array>();
  if (list->IsArray()) info.GetReturnValue().Set(list->Length());
}

NAN_METHOD(Bytes) {
  REQUIRE(0, Object);
  std::string copy(node::Buffer::Data(info[0]),  // error: unchecked-buffer
                   node::Buffer::Length(info[0]));
}

static size_t SizeOf(v8::Local<v8::Value> value, bool& failed) {
  if (node::Buffer::HasInstance(value)) return node::Buffer::Length(value);
  Nan::ThrowTypeError("buffer");
  failed = true;
  return 0;
}

NAN_METHOD(BytesAfterFlag) {
  bool failed = false;
  size_t size = SizeOf(info[0], failed);
  if (failed) return;
  std::string copy(node::Buffer::Data(info[0]), size);
}

class Box : public Nan::ObjectWrap {
 public:
  std::vector<int> items;

  static NAN_METHOD(Size) {
    Box* box = Nan::ObjectWrap::Unwrap<Box>(info.This());  // error: unchecked-unwrap
    info.GetReturnValue().Set(static_cast<int>(box->items.size()));
  }

  static NAN_METHOD(At) {
    Box* box = Nan::ObjectWrap::Unwrap<Box>(info.Holder());
    REQUIRE(0, Uint32);
    uint32_t index = Nan::To<uint32_t>(info[0]).FromJust();
    info.GetReturnValue().Set(box->items[index]);  // error: unchecked-length
  }

  static NAN_METHOD(Put) {
    Box* box = Nan::ObjectWrap::Unwrap<Box>(info.Holder());
    if (box->items.empty()) return;
    int value;
    if (!Nan::To<int>(info[0]).To(&value)) return;  // warning: implicit-upcall
    box->items[0] = value;
  }
};

class Crate : public Nan::ObjectWrap {
 public:
  static Nan::Persistent<v8::FunctionTemplate> type;
};
Nan::Persistent<v8::FunctionTemplate> Crate::type;

NAN_METHOD(WrongClass) {
  if (!Nan::New(Crate::type)->HasInstance(info[0])) return;
  Nan::ObjectWrap::Unwrap<Crate>(info[0].As<v8::Object>());
  Nan::ObjectWrap::Unwrap<Box>(info[0].As<v8::Object>());  // error: unchecked-unwrap
}

NAN_METHOD(WrongLimit) {
  if (!node::Buffer::HasInstance(info[0]) || !info[1]->IsUint32()) return;
  char key[32];
  uint32_t count = info[1].As<v8::Uint32>()->Value();
  if (count > node::Buffer::Length(info[0])) return;
  memcpy(key, node::Buffer::Data(info[0]), count);  // error: unchecked-length
}

NAN_METHOD(Across) {
  if (!node::Buffer::HasInstance(info[0]) || !info[1]->IsFunction()) return;
  char* data = node::Buffer::Data(info[0]);
  size_t length = node::Buffer::Length(info[0]);
  for (size_t i = 0; i < length; i++) {
    data[i] = 0;  // error: pointer-across-upcall
    if (Nan::Call(info[1].As<v8::Function>(), info.This(), 0, nullptr).IsEmpty()) return;
  }
}

class Worker : public Nan::AsyncWorker {
 public:
  explicit Worker(const char* data) : Nan::AsyncWorker(nullptr), data_(data) {}
  void Execute() override { puts(data_); }

 private:
  const char* data_;
};

class CopyingWorker : public Nan::AsyncWorker {
 public:
  explicit CopyingWorker(const char* data) : Nan::AsyncWorker(nullptr), data_(data) {}
  void Execute() override { puts(data_.c_str()); }

 private:
  std::string data_;
};

NAN_METHOD(Escape) {
  if (!node::Buffer::HasInstance(info[0])) return;
  Nan::AsyncQueueWorker(new Worker(node::Buffer::Data(info[0])));  // error: pointer-escapes-to-async
}

NAN_METHOD(EscapeText) {
  REQUIRE(0, String);
  Nan::Utf8String text(info[0]);
  Nan::AsyncQueueWorker(new Worker(*text));  // error: pointer-escapes-to-async
  Nan::AsyncQueueWorker(new CopyingWorker(*text));
}

NAN_METHOD(EscapeHeld) {
  if (!node::Buffer::HasInstance(info[0])) return;
  auto* worker = new Worker(node::Buffer::Data(info[0]));
  worker->SaveToPersistent("input", info[0]);
  Nan::AsyncQueueWorker(worker);
}

NAN_METHOD(Copy) {
  REQUIRE(0, String);
  char name[32];
  Nan::Utf8String text(info[0]);
  strcpy(name, *text);  // error: unchecked-length
}

NAN_METHOD(CopyTested) {
  if (!node::Buffer::HasInstance(info[0])) return;
  char key[32];
  size_t length = node::Buffer::Length(info[0]);
  char* whole = new char[length + 1];
  memcpy(whole, node::Buffer::Data(info[0]), length);
  if (length > sizeof(key)) length = sizeof(key);
  memcpy(key, whole, length);
  delete[] whole;
}

NAN_MODULE_INIT(Init) {
  v8::Local<v8::FunctionTemplate> type = Nan::New<v8::FunctionTemplate>();
  Nan::SetPrototypeMethod(type, "at", Box::At);
  Nan::SetPrototypeMethod(type, "put", Box::Put);
  Nan::SetMethod(target, "size", Box::Size);
  Nan::SetMethod(target, "assert", Assert);
  Nan::SetMethod(target, "abort", Abort);
  Nan::SetMethod(target, "maybe", Maybe);
  Nan::SetMethod(target, "bytes", Bytes);
}

NODE_MODULE(addon, Init)
