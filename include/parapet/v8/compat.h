// What differs between versions of V8.
#pragma once

#include <v8.h>

#include <string>

#include "../detail/signature.h"

namespace safeV8::detail {

// IsNumber and Value are each a call into V8, but a small integer can be read from its handle, as
// V8's own inline functions do. Versions that this has not been tried with take the calls.
PARAPET_INLINE bool ReadNumber(v8::Local<v8::Value> value, double& out) {
#if V8_MAJOR_VERSION * 100 + V8_MINOR_VERSION >= 1103 && V8_MAJOR_VERSION <= 14
  using v8::internal::Internals;
  const v8::internal::Address word = v8::internal::ValueHelper::ValueAsAddress(*value);
  if (!Internals::HasHeapObjectTag(word)) {
    out = Internals::SmiValue(word);
    return true;
  }
#endif
  if (!value->IsNumber()) return false;
  out = value.As<v8::Number>()->Value();
  return true;
}

inline void ReadUtf8(v8::Isolate* isolate, v8::Local<v8::String> text, std::string& out) {
#if V8_MAJOR_VERSION * 100 + V8_MINOR_VERSION >= 1306
  out.resize(text->Utf8LengthV2(isolate));
  text->WriteUtf8V2(isolate, out.data(), out.size(), v8::String::WriteFlags::kReplaceInvalidUtf8);
#else
  out.resize(text->Utf8Length(isolate));
  text->WriteUtf8(isolate, out.data(), static_cast<int>(out.size()), nullptr,
                  v8::String::NO_NULL_TERMINATION | v8::String::REPLACE_INVALID_UTF8);
#endif
}

}  // namespace safeV8::detail
