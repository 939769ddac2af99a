// GCC 12 copies the captures of a lambda byte by byte if that is written inside a co_await expression, and
// then destroys both copies (its bug 99576). Rather than let that corrupt memory, our awaiters refuse such
// lambdas.
#pragma once

#include <type_traits>

namespace horolog::detail {

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
inline constexpr bool co_await_spoils_temporaries = true;
#else
inline constexpr bool co_await_spoils_temporaries = false;
#endif

// F is as a forwarding reference deduces it. Lambdas are told from other classes by having no assignment.
template <class F>
concept SpoiltByCoAwait =
    co_await_spoils_temporaries && std::is_class_v<F> && !std::is_trivially_destructible_v<F> &&
    !std::is_move_assignable_v<F> && !std::is_final_v<F>;

template <bool is_spoilt>
constexpr void refuse_if_spoilt() noexcept {
  static_assert(!is_spoilt,
                "GCC 12 corrupts a lambda that is written inside co_await and captures an object by value: "
                "capture by reference, or pass a named lambda");
}

}  // namespace horolog::detail
