// One number in, the same number out: unchecked, checked by hand and checked by the API, in both forms.
#include <node.h>
#include <parapet/safe_napi.h>
#include <parapet/safe_v8.h>

namespace {

#ifdef ECHO_V8

using Args = const v8::FunctionCallbackInfo<v8::Value>&;

void Unchecked(Args args) { args.GetReturnValue().Set(args[0].As<v8::Number>()->Value()); }

void ByHand(Args args) {
  if (!args[0]->IsNumber()) {
    v8::Isolate* isolate = args.GetIsolate();
    isolate->ThrowException(
        v8::Exception::TypeError(v8::String::NewFromUtf8Literal(isolate, "Not a number")));
    return;
  }
  args.GetReturnValue().Set(args[0].As<v8::Number>()->Value());
}

void Safe(Args args) {
  v8::Isolate* isolate = args.GetIsolate();
  safeV8::With(isolate, args[0])
      .onVal([&](double number) { args.GetReturnValue().Set(number); })
      .onFail([&](v8::Local<v8::Value> error) { isolate->ThrowException(error); });
}

#else

template <bool kChecks>
napi_value Raw(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value argument;
  napi_value result;
  double number;
  if (napi_get_cb_info(env, info, &count, &argument, nullptr, nullptr) != napi_ok && kChecks) return nullptr;
  if (napi_get_value_double(env, argument, &number) != napi_ok && kChecks) {
    napi_throw_type_error(env, nullptr, "Not a number");
    return nullptr;
  }
  if (napi_create_double(env, number, &result) != napi_ok && kChecks) return nullptr;
  return result;
}

double Echo(double number) { return number; }

parapet::Result<void> Init(parapet::Object exports) {
  const auto add = [&](const char* name, napi_callback callback) {
    napi_value function = nullptr;
    napi_create_function(exports.env(), name, NAPI_AUTO_LENGTH, callback, nullptr, &function);
    return exports.Set(name, parapet::Value(exports.env(), function));
  };
  PARAPET_TRY(add("unchecked", Raw<false>));
  PARAPET_TRY(add("byHand", Raw<true>));
  return parapet::Export<Echo>(exports, "safe");
}

#endif

}  // namespace

#ifdef ECHO_V8
NODE_MODULE_INIT() {
  NODE_SET_METHOD(exports, "unchecked", Unchecked);
  NODE_SET_METHOD(exports, "byHand", ByHand);
  NODE_SET_METHOD(exports, "safe", Safe);
}
#else
PARAPET_MODULE(Init)
#endif
