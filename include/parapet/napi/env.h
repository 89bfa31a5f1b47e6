// Makes new JavaScript values. A binding gets an Env by naming one among its parameters.
#pragma once

#include <span>

#include "bytes.h"

namespace parapet {

class Env {
 public:
  explicit Env(napi_env env) : env_(env) {}

  [[nodiscard]] napi_env raw() const { return env_; }

  Result<Object> NewObject() const { return Make<Object>(napi_create_object); }

  Result<Array> NewArray() const { return Make<Array>(napi_create_array); }

  // A Buffer that holds a copy of `bytes`.
  Result<Bytes> NewBuffer(std::span<const uint8_t> bytes) const {
    return Make<Bytes>([&](napi_env env, napi_value* out) {
      return napi_create_buffer_copy(env, bytes.size(), bytes.data(), nullptr, out);
    });
  }

  Result<Object> Global() const { return Make<Object>(napi_get_global); }

 private:
  template <typename T, typename F>
  Result<T> Make(F make) const {
    napi_value value = nullptr;
    PARAPET_TRY(Check(env_, make(env_, &value)));
    return T(detail::Checked(), env_, value);
  }

  napi_env env_;
};

}  // namespace parapet
