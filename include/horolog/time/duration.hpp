// Where <chrono> meets the engine. Any duration or time point converts to whole nanoseconds, rounded up so
// that nothing fires early, and saturated so that nothing overflows. NaN throws std::invalid_argument.
#pragma once

#include <chrono>
#include <compare>
#include <type_traits>

#include <horolog/detail/misuse.hpp>
#include <horolog/time/nanos.hpp>

namespace horolog {

using TimePoint = std::chrono::steady_clock::time_point;  // on a scheduler's clock: get it from now()
using WallTime = std::chrono::system_clock::time_point;

namespace detail {

__extension__ using Wide = __int128;

// Nanoseconds per unit, as a fraction. std::ratio would overflow for a unit of over 292 years.
template <class Period>
struct InNanos {
  using PerDenominator = std::ratio<std::nano::den, Period::den>;
  static constexpr Wide num = Wide{Period::num} * PerDenominator::num;
  static constexpr Wide den = PerDenominator::den;
};

// A double is scaled as a double, so that 0.1 s is 100 ms and its binary residue does not add a nanosecond.
// A float would lose microseconds that way, so it is widened first.
template <class Ratio, class Rep>
constexpr Nanos ceil_floating(Rep count) {
  if (__builtin_isnan(count)) throw_invalid_argument("a duration or time point is NaN");
  using Real = std::common_type_t<Rep, double>;
  const Real scaled =
      static_cast<Real>(count) * static_cast<Real>(Ratio::num) / static_cast<Real>(Ratio::den);
  if (scaled >= static_cast<Real>(never)) return never;
  if (scaled <= static_cast<Real>(long_ago)) return long_ago;
  const auto whole = static_cast<Nanos>(scaled);
  return static_cast<Real>(whole) < scaled ? whole + 1 : whole;
}

template <class Ratio, class Rep>
constexpr Nanos ceil_integral(Rep count) noexcept {
  Nanos result = 0;
  if constexpr (Ratio::den == 1 && Ratio::num <= never) {
    if (!__builtin_mul_overflow(count, static_cast<Nanos>(Ratio::num), &result)) return result;
  } else {
    Wide scaled = 0;
    if (!__builtin_mul_overflow(count, Ratio::num, &scaled) &&
        !__builtin_add_overflow(scaled / Ratio::den, scaled % Ratio::den > 0 ? 1 : 0, &result)) {
      return result;
    }
  }
  return count > 0 ? never : long_ago;
}

template <class Rep, class Period>
constexpr Nanos ceil_nanos(std::chrono::duration<Rep, Period> span) noexcept(!std::is_floating_point_v<Rep>) {
  using Ratio = InNanos<Period>;
  if constexpr (std::is_floating_point_v<Rep>) {
    return ceil_floating<Ratio>(span.count());
  } else {
    return ceil_integral<Ratio>(span.count());
  }
}

}  // namespace detail

// A span of time, as every function here takes it.
class Duration {
 public:
  constexpr Duration() noexcept = default;

  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> span) noexcept(!std::is_floating_point_v<Rep>)
      : nanos_(detail::ceil_nanos(span)) {}

  [[nodiscard]] constexpr std::chrono::nanoseconds get() const noexcept {
    return std::chrono::nanoseconds(nanos_);
  }
  [[nodiscard]] constexpr Nanos nanos() const noexcept { return nanos_; }

  friend constexpr bool operator==(Duration, Duration) noexcept = default;
  friend constexpr auto operator<=>(Duration, Duration) noexcept = default;

 private:
  Nanos nanos_ = 0;
};

// How much later than asked a timer may fire, so that it shares a wake-up with its neighbours.
struct Slack {
  Duration amount{};
};

// A time point of any precision on `Clock`, as every function here takes it.
template <class Clock>
class Instant {
 public:
  template <class Rep, class Period>
  constexpr Instant(std::chrono::time_point<Clock, std::chrono::duration<Rep, Period>> time) noexcept(
      !std::is_floating_point_v<Rep>)
      : nanos_(detail::ceil_nanos(time.time_since_epoch())) {}

  [[nodiscard]] constexpr Nanos nanos() const noexcept { return nanos_; }

 private:
  Nanos nanos_;
};

using AnyTimePoint = Instant<std::chrono::steady_clock>;
using AnyWallTime = Instant<std::chrono::system_clock>;

[[nodiscard]] constexpr TimePoint to_time_point(Nanos time) noexcept {
  return TimePoint(std::chrono::nanoseconds(time));
}

// libc++ counts wall time in microseconds; the present rounds down.
[[nodiscard]] constexpr WallTime to_wall_time(Nanos time) noexcept {
  return WallTime(std::chrono::floor<WallTime::duration>(std::chrono::nanoseconds(time)));
}

}  // namespace horolog
