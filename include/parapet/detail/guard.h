// Runs a user's callback. A C++ exception must not unwind through Node.
#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include "signature.h"

namespace parapet::detail {

// Gives what `callback` returns, a default `R` if that is nothing, or `fail(message)` if it throws.
template <typename R, typename Fail, typename F, typename... A>
PARAPET_INLINE R Guard([[maybe_unused]] Fail fail, F& callback, A&&... arguments) {
#if defined(__cpp_exceptions)
  try {
#endif
    if constexpr (std::is_void_v<std::invoke_result_t<F&, A...>>) {
      callback(std::forward<A>(arguments)...);
      return {};
    } else {
      return callback(std::forward<A>(arguments)...);
    }
#if defined(__cpp_exceptions)
  } catch (const std::exception& error) {
    return fail(error.what());
  }
#endif
}

}  // namespace parapet::detail
