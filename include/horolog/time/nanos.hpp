// The engine's unit of time, and arithmetic on it that saturates instead of overflowing.
// Pure functions on integers: no clock, and no <chrono>.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <bit>
#include <cstdint>

#include <horolog/detail/compiler.hpp>

namespace horolog {

// Nanoseconds: a span, or a time since some clock's origin.
using Nanos = std::int64_t;

// A deadline that no clock reaches. Sums that are too large end here.
inline constexpr Nanos never = INT64_MAX;
inline constexpr Nanos long_ago = INT64_MIN;

[[nodiscard]] constexpr Nanos earlier_of(Nanos a, Nanos b) noexcept { return b < a ? b : a; }
[[nodiscard]] constexpr Nanos later_of(Nanos a, Nanos b) noexcept { return a < b ? b : a; }

[[nodiscard]] constexpr Nanos saturating_add(Nanos a, Nanos b) noexcept {
  Nanos sum = 0;
  if (detail::add_overflows(a, b, sum)) [[unlikely]]
    return b < 0 ? long_ago : never;
  return sum;
}

[[nodiscard]] constexpr Nanos saturating_sub(Nanos a, Nanos b) noexcept {
  Nanos difference = 0;
  if (detail::sub_overflows(a, b, difference)) [[unlikely]]
    return b < 0 ? never : long_ago;
  return difference;
}

// The deadline `delay` after `now`. A negative delay means now.
[[nodiscard]] constexpr Nanos deadline_after(Nanos now, Nanos delay) noexcept {
  return saturating_add(now, later_of(delay, 0));
}

// The time left until `deadline`, or zero once it has passed.
[[nodiscard]] constexpr Nanos time_until(Nanos deadline, Nanos now) noexcept {
  return later_of(saturating_sub(deadline, now), 0);
}

// Rounds up to a multiple of the largest power of two within `slack`, so that nearby deadlines coincide.
// A deadline that cannot be rounded without becoming `never` stays as it is.
[[nodiscard]] constexpr Nanos coalesce(Nanos deadline, Nanos slack) noexcept {
  const auto mask = static_cast<Nanos>(std::bit_floor(static_cast<std::uint64_t>(later_of(slack, 1))) - 1);
  return deadline >= never - mask ? deadline : (deadline + mask) & ~mask;
}

// A span that is not negative, as a timeout for poll(2): rounded up, and capped at about 24 days.
[[nodiscard]] constexpr int ceil_milliseconds(Nanos span) noexcept {
  constexpr Nanos millisecond = 1'000'000;
  return static_cast<int>(earlier_of(span / millisecond + (span % millisecond != 0 ? 1 : 0), INT32_MAX));
}

}  // namespace horolog

#endif
