// A Buffer, a typed array, a DataView or an ArrayBuffer. The handle holds no address and no length,
// since any call into JavaScript may detach or shrink the memory.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "object.h"

namespace parapet {

class Bytes : public Object {
 public:
  using Object::Object;

  // Calls `use` with the bytes as they are now, as a std::span of any type of number. Until it
  // returns, every operation that may run JavaScript fails.
  template <typename F>
  auto Borrow(F&& use) const {
    using Elements = detail::Borrower<detail::ParametersOf<F>>;
    using Given = detail::ValueOf<F&, decltype(Elements::Cast({}))>;
    static_assert(!detail::kBorrows<Given>, "The bytes must not outlive Borrow. Return a copy.");
    return [&]() -> Result<Given> {
      PARAPET_TRY(bytes, Locate());
      if (!Elements::Fits(bytes)) return Error(detail::Misaligned());
      const detail::Loan loan;
      return detail::Attempt(use, Elements::Cast(bytes));
    }();
  }

  Result<std::vector<uint8_t>> Copy() const {
    return Borrow([](std::span<const uint8_t> bytes) { return std::vector(bytes.begin(), bytes.end()); });
  }

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "a Buffer, a typed array, a DataView or an ArrayBuffer";
  static bool Accepts(napi_env env, napi_value value) {
    return Is(napi_is_typedarray, env, value) || Is(napi_is_dataview, env, value) ||
           Is(napi_is_arraybuffer, env, value);
  }

  static bool Is(decltype(napi_is_dataview) test, napi_env env, napi_value value) {
    bool answer = false;
    return test(env, value, &answer) == napi_ok && answer;
  }

  Result<std::span<uint8_t>> Locate() const {
    void* data = nullptr;
    size_t length = 0;
    // napi_get_buffer_info takes every kind of view, and counts in bytes.
    const auto locate =
        Is(napi_is_arraybuffer, env(), raw()) ? napi_get_arraybuffer_info : napi_get_buffer_info;
    PARAPET_TRY(Check(env(), locate(env(), raw(), &data, &length)));
    if (length > 0) return std::span(static_cast<uint8_t*>(data), length);
    if (Is(napi_is_detached_arraybuffer, env(), Storage())) return Error(detail::Detached());
    return std::span<uint8_t>();
  }

  [[nodiscard]] napi_value Storage() const {
    napi_value storage = raw();
    if (Is(napi_is_typedarray, env(), raw())) {
      napi_get_typedarray_info(env(), raw(), nullptr, nullptr, nullptr, &storage, nullptr);
    } else if (Is(napi_is_dataview, env(), raw())) {
      napi_get_dataview_info(env(), raw(), nullptr, nullptr, &storage, nullptr);
    }
    return storage;
  }
};

}  // namespace parapet
