// Each marked line must be reported with that severity and rule, and no other line may be.
#include <node.h>
#include <node_buffer.h>
#include <node_object_wrap.h>
#include <uv.h>

#include <algorithm>
#include <cassert>
#include <cstring>

using namespace v8;
using Args = FunctionCallbackInfo<Value>;

static void Fail(Isolate* isolate, const char* text) {
  isolate->ThrowException(Exception::TypeError(String::NewFromUtf8(isolate, text).ToLocalChecked()));
}

void Assert(const Args& args) {
  assert(args[0]->IsString());  // error: hard-check
  args.GetReturnValue().Set(args[0].As<String>()->Length());
}

void AssertAfterGuard(const Args& args) {
  if (args.Length() < 1 || !args[0]->IsString()) return Fail(args.GetIsolate(), "string");
  assert(args.Length() > 0);
  assert(args[0]->IsString());
  assert(args.GetIsolate() != nullptr);
}

void Unwrapped(const Args& args) {
  Local<Context> context = args.GetIsolate()->GetCurrentContext();
  Local<Object> options = args[0]->ToObject(context).ToLocalChecked();  // error: unchecked-maybe
  Local<Value> first = options->Get(context, 0).ToLocalChecked();       // error: unchecked-maybe
  options->Set(context, 1, first).Check();                              // error: unchecked-maybe
}

void MaybeTested(const Args& args) {
  Local<Context> context = args.GetIsolate()->GetCurrentContext();
  double number;
  if (!args[0]->NumberValue(context).To(&number)) return;
  MaybeLocal<String> text = args[1]->ToString(context);
  if (text.IsEmpty() || !args[2]->IsInt32()) return;
  Local<Array> result = Array::New(args.GetIsolate());
  result->Set(context, args[2]->Uint32Value(context).FromJust(), text.ToLocalChecked()).Check();
}

void Empty(const Args& args) {
  if (!args[0]->IsObject()) return;
  Local<Context> context = args.GetIsolate()->GetCurrentContext();
  Local<Value> first = args[0].As<Object>()->Get(context, 0).FromMaybe(Local<Value>());
  args.GetReturnValue().Set(first->IsString());  // error: empty-result-use
}

void EmptyTested(const Args& args) {
  if (!args[0]->IsObject()) return;
  Local<Context> context = args.GetIsolate()->GetCurrentContext();
  Local<Value> first = args[0].As<Object>()->Get(context, 0).FromMaybe(Local<Value>());
  args.GetReturnValue().Set(!first.IsEmpty() && first->IsString());
}

void Throw(const Args& args) {
  if (!args[0]->IsNumber()) Fail(args.GetIsolate(), "number");  // error: throw-without-return
  args.GetReturnValue().Set(args[0].As<Number>()->Value());     // error: unchecked-cast
}

void ThrowInElse(const Args& args) {
  char* scratch = static_cast<char*>(malloc(8));
  if (args[0]->IsNumber()) {
    args.GetReturnValue().Set(args[0].As<Number>()->Value());
  } else {
    Fail(args.GetIsolate(), "number");
  }
  free(scratch);
}

void Status(const Args& args) {
  if (!args[0]->IsObject()) return;
  Local<Context> context = args.GetIsolate()->GetCurrentContext();
  Local<Object> target = args[0].As<Object>();
  (void)target->Set(context, 0, args[1]);  // warning: ignored-status
  if (target->Set(context, 1, args[1]).IsNothing()) return;
}

void Cast(const Args& args) {
  Local<Array> list = Local<Array>::Cast(args[0]);  // error: unchecked-cast
  args.GetReturnValue().Set(list->Length());
}

static bool NeedArray(Isolate* isolate, Local<Value> value) {
  if (value->IsArray()) return true;
  Fail(isolate, "array");
  return false;
}

void CastAfterHelper(const Args& args) {
  if (!NeedArray(args.GetIsolate(), args[0])) return;
  bool named = args.Length() > 1;
  if (named && !args[1]->IsString()) return;
  uint32_t size = args[0].As<Array>()->Length();
  if (named) size += args[1].As<String>()->Length();
  args.GetReturnValue().Set(size);
}

void CastAfterLoop(const Args& args) {
  for (int i = 0; i < 2; i++) {
    if (!args[i]->IsNumber()) return;
  }
  double sum = args[0].As<Number>()->Value() + args[1].As<Number>()->Value();
  args.GetReturnValue().Set(sum + args[2].As<Number>()->Value());  // error: unchecked-cast
}

void Bytes(const Args& args) {
  size_t length = node::Buffer::Length(args[0]);  // error: unchecked-buffer
  args.GetReturnValue().Set(static_cast<double>(length));
}

class Counter : public node::ObjectWrap {
 public:
  static Global<FunctionTemplate> type;
  int total = 0;

  static void Add(const Args& args) {
    Counter* self = Unwrap<Counter>(args.This());
    if (!args[0]->IsObject()) return;
    self->total += Unwrap<Counter>(args[0].As<Object>())->total;  // error: unchecked-unwrap
  }

  static void AddTested(const Args& args) {
    if (!type.Get(args.GetIsolate())->HasInstance(args[0])) return;
    Unwrap<Counter>(args.This())->total += Unwrap<Counter>(args[0].As<Object>())->total;
  }

  static void Total(const Args& args) {
    args.GetReturnValue().Set(Unwrap<Counter>(args.This())->total);  // error: unchecked-unwrap
  }
};
Global<FunctionTemplate> Counter::type;

void Convert(const Args& args) {
  String::Utf8Value text(args.GetIsolate(), args[0]);  // warning: implicit-upcall
  puts(*text);
}

void ConvertString(const Args& args) {
  if (!args[0]->IsString()) return;
  String::Utf8Value text(args.GetIsolate(), args[0]);
  puts(*text);
}

void Across(const Args& args) {
  if (!node::Buffer::HasInstance(args[0])) return;
  char* data = node::Buffer::Data(args[0]);
  size_t length = node::Buffer::Length(args[0]);
  int32_t fill;
  if (!args[1]->Int32Value(args.GetIsolate()->GetCurrentContext()).To(&fill)) return;
  memset(data, fill, length);  // error: pointer-across-upcall
}

void PointerLast(const Args& args) {
  int32_t fill;
  if (!args[1]->Int32Value(args.GetIsolate()->GetCurrentContext()).To(&fill)) return;
  if (!node::Buffer::HasInstance(args[0])) return;
  memset(node::Buffer::Data(args[0]), fill, node::Buffer::Length(args[0]));
}

struct Job {
  uv_work_t request;
  char* data;
  Global<Value> owner;
};

void Escape(const Args& args) {
  if (!node::Buffer::HasInstance(args[0])) return;
  Job* job = new Job();
  job->data = node::Buffer::Data(args[0]);  // error: pointer-escapes-to-async
  uv_queue_work(uv_default_loop(), &job->request, [](uv_work_t*) {}, nullptr);
}

void EscapeHeld(const Args& args) {
  if (!node::Buffer::HasInstance(args[0])) return;
  Job* job = new Job();
  job->data = node::Buffer::Data(args[0]);
  job->owner.Reset(args.GetIsolate(), args[0]);
  uv_queue_work(uv_default_loop(), &job->request, [](uv_work_t*) {}, nullptr);
}

void Index(const Args& args) {
  if (!node::Buffer::HasInstance(args[0]) || !args[1]->IsInt32()) return;
  int index = args[1].As<Int32>()->Value();
  char* data = node::Buffer::Data(args[0]);
  args.GetReturnValue().Set(data[index]);  // error: unchecked-length
}

void IndexNegative(const Args& args) {
  static int table[16];
  if (!args[0]->IsInt32()) return;
  int index = args[0].As<Int32>()->Value();
  if (index >= 16) return;
  args.GetReturnValue().Set(table[index]);  // error: unchecked-length
}

void IndexTested(const Args& args) {
  if (!node::Buffer::HasInstance(args[0]) || !args[1]->IsInt32() || !args[2]->IsUint32()) return;
  int offset = args[1].As<Int32>()->Value();
  size_t length = node::Buffer::Length(args[0]);
  if (offset < 0 || static_cast<size_t>(offset) > length) return;
  size_t count = std::min<size_t>(args[2].As<Uint32>()->Value(), length - offset);
  memset(node::Buffer::Data(args[0]) + offset, 0, count);
}

NODE_MODULE_INIT() {
  Local<FunctionTemplate> type = FunctionTemplate::New(Isolate::GetCurrent());
  NODE_SET_PROTOTYPE_METHOD(type, "add", Counter::Add);
  NODE_SET_PROTOTYPE_METHOD(type, "addTested", Counter::AddTested);
  NODE_SET_METHOD(exports, "total", Counter::Total);
  NODE_SET_METHOD(exports, "assert", Assert);
  NODE_SET_METHOD(exports, "maybe", Unwrapped);
  NODE_SET_METHOD(exports, "empty", Empty);
  NODE_SET_METHOD(exports, "cast", Cast);
  NODE_SET_METHOD(exports, "bytes", Bytes);
}
