// Borrow(...).onVal(...): the bytes of a buffer, for as long as nothing can take them away.
#pragma once

#include <concepts>
#include <optional>
#include <span>

#include "../detail/loan.h"
#include "with.h"

namespace safeV8 {

namespace detail {

// Both give nothing for a detached buffer.
inline std::optional<std::span<uint8_t>> BytesOf(v8::Local<v8::ArrayBuffer> buffer) {
  if (buffer->WasDetached()) return {};
  return std::span(static_cast<uint8_t*>(buffer->Data()), buffer->ByteLength());
}

inline std::optional<std::span<uint8_t>> BytesOf(v8::Local<v8::ArrayBufferView> view) {
  const v8::Local<v8::ArrayBuffer> buffer = view->Buffer();
  if (buffer->WasDetached()) return {};
  const size_t length = view->ByteLength();
  if (length == 0) return std::span<uint8_t>();
  return std::span(static_cast<uint8_t*>(buffer->Data()) + view->ByteOffset(), length);
}

template <typename Source>
struct [[nodiscard("continue the chain with onVal")]] Lender {
  v8::Isolate* isolate;
  v8::Local<Source> source;

  template <typename F>
  Outcome onVal(F&& callback) const {
    using Elements = Borrower<ParametersOf<F>>;
    if (source.IsEmpty()) return Outcome(Missing(isolate));
    const auto bytes = BytesOf(source);
    if (!bytes) return Fail(isolate, Detached());
    if (!Elements::Fits(*bytes)) return Fail(isolate, Misaligned());

    // The loan refuses this API's calls with a clear error; V8 itself refuses all others.
    using Ban = v8::Isolate::DisallowJavascriptExecutionScope;
    const Ban ban(isolate, Ban::THROW_ON_FAILURE);
    const Loan loan;
    return Run(isolate, callback, Elements::Cast(*bytes));
  }
};

}  // namespace detail

template <std::derived_from<v8::ArrayBufferView> View>
detail::Lender<v8::ArrayBufferView> Borrow(v8::Isolate* isolate, v8::Local<View> view) {
  return {isolate, view};
}

template <std::same_as<v8::ArrayBuffer> Buffer>
detail::Lender<Buffer> Borrow(v8::Isolate* isolate, v8::Local<Buffer> buffer) {
  return {isolate, buffer};
}

}  // namespace safeV8
