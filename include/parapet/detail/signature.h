// Reads the parameter types of a callback, since they are what a binding checks its values against.
#pragma once

#if !defined(__cpp_concepts) || __cpp_concepts < 201907L
#error "Parapet needs C++20. In binding.gyp, add -std=c++20 to cflags_cc and -std=gnu++17 to cflags_cc!"
#endif

#include <optional>
#include <type_traits>

// The checks must melt into the binding, and building an error must stay out of its way.
#if defined(__GNUC__)
#define PARAPET_INLINE [[gnu::always_inline]] inline
#define PARAPET_COLD [[gnu::cold, gnu::noinline]] inline
#define PARAPET_PER_ADDON [[gnu::visibility("hidden")]]
#else
#define PARAPET_INLINE inline
#define PARAPET_COLD inline
#define PARAPET_PER_ADDON
#endif

namespace parapet::detail {

template <typename...>
inline constexpr bool kNever = false;

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename... T>
struct Types {};

template <typename F>
struct Signature {
  static_assert(kNever<F>, "The callback must name its parameter types, because they are the check.");
};

template <typename F>
  requires requires { &F::operator(); }
struct Signature<F> : Signature<decltype(&F::operator())> {};

template <typename R, typename... P, bool kNoexcept>
struct Signature<R (*)(P...) noexcept(kNoexcept)> {
  using Returned = R;
  using Parameters = Types<P...>;
};

template <typename R, typename C, typename... P, bool kNoexcept>
struct Signature<R (C::*)(P...) noexcept(kNoexcept)> : Signature<R (*)(P...)> {
  using Class = C;
};

template <typename R, typename C, typename... P, bool kNoexcept>
struct Signature<R (C::*)(P...) const noexcept(kNoexcept)> : Signature<R (C::*)(P...)> {};

template <typename F>
using ParametersOf = Signature<std::decay_t<F>>::Parameters;

// Its address names a C++ type. Hidden, or the loader would merge the tags of two addons whose
// classes share a name; writable, or the linker could merge the tags of two classes.
template <typename T>
PARAPET_PER_ADDON inline char type_tag = 0;

}  // namespace parapet::detail
