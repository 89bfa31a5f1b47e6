// Small conveniences for the functions that this folder exports to JavaScript.
#pragma once

#include <parapet/safe_v8.h>

#include <string_view>
#include <vector>

namespace parapet::pool {

using Arguments = v8::FunctionCallbackInfo<v8::Value>;
using Values = std::vector<v8::Local<v8::Value>>;

// For `onFail`.
inline auto ThrowIn(v8::Isolate* isolate) {
  return [isolate](v8::Local<v8::Value> error) { isolate->ThrowException(error); };
}

inline v8::Local<v8::Value> ToValue(v8::Isolate* isolate, double number) {
  return v8::Number::New(isolate, number);
}

inline v8::Local<v8::Value> ToValue(v8::Isolate* isolate, std::string_view text) {
  return v8::String::NewFromUtf8(isolate, text.data(), v8::NewStringType::kNormal,
                                 static_cast<int>(text.size()))
      .FromMaybe(v8::String::Empty(isolate));
}

inline v8::Local<v8::Value> ToValue(v8::Isolate* isolate, Values values) {
  return v8::Array::New(isolate, values.data(), values.size());
}

}  // namespace parapet::pool
