// Where <chrono> meets the engine. Any duration or time point converts to whole nanoseconds, rounded up so
// that nothing fires early, and saturated so that nothing overflows. NaN throws std::invalid_argument.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <compare>
#include <cstdint>
#include <type_traits>

#include <horolog/detail/misuse.hpp>
#include <horolog/time/nanos.hpp>

namespace horolog {

using TimePoint = std::chrono::steady_clock::time_point;  // on a scheduler's clock: get it from now()
using WallTime = std::chrono::system_clock::time_point;

namespace detail {

using Magnitude = std::uint64_t;

struct Quotient {
  Magnitude whole;  // it saturates
  Magnitude rest;
};

constexpr Magnitude saturating_sum(Magnitude a, Magnitude b) noexcept {
  return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

constexpr Magnitude saturating_product(Magnitude a, Magnitude b) noexcept {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

// a * b / divisor, for a divisor below 2^63. A product that needs over 64 bits is divided bit by bit, since
// not every compiler has a wider integer.
constexpr Quotient multiply_and_divide(Magnitude a, Magnitude b, Magnitude divisor) noexcept {
  if (saturating_product(a, b) != UINT64_MAX) return {a * b / divisor, a * b % divisor};
  Quotient result{0, 0};
  const auto add = [&](Quotient term) {
    const Magnitude rest = result.rest + term.rest;
    result = {saturating_sum(saturating_sum(result.whole, term.whole), rest / divisor), rest % divisor};
  };
  for (int bit = 63; bit >= 0; --bit) {
    add(result);
    if ((a >> bit & 1) != 0) add({b / divisor, b % divisor});
  }
  return result;
}

// Nanoseconds per unit are factor * scale / divisor. std::ratio would overflow for a unit of over 292 years.
template <class Period>
struct InNanos {
  using PerDenominator = std::ratio<std::nano::den, Period::den>;
  static constexpr auto factor = static_cast<Magnitude>(Period::num);
  static constexpr auto scale = static_cast<Magnitude>(PerDenominator::num);
  static constexpr auto divisor = static_cast<Magnitude>(PerDenominator::den);
  static constexpr Quotient unit = multiply_and_divide(factor, scale, divisor);
};

// A double is scaled as a double, so that 0.1 s is 100 ms and its binary residue does not add a nanosecond.
// A float would lose microseconds that way, so it is widened first.
template <class Ratio, class Rep>
constexpr Nanos ceil_floating(Rep count) {
  using Real = std::common_type_t<Rep, double>;
  const Real scaled = static_cast<Real>(count) *
                      (static_cast<Real>(Ratio::factor) * static_cast<Real>(Ratio::scale)) /
                      static_cast<Real>(Ratio::divisor);
  if (scaled >= static_cast<Real>(never)) return never;
  if (!(scaled > static_cast<Real>(long_ago))) {
    if (!(scaled < 0)) throw_invalid_argument("a duration or time point is NaN");
    return long_ago;
  }
  const auto whole = static_cast<Nanos>(scaled);
  return static_cast<Real>(whole) < scaled ? whole + 1 : whole;
}

template <class Integer>
constexpr bool is_negative([[maybe_unused]] Integer value) noexcept {
  if constexpr (Integer(-1) < Integer(0)) return value < 0;
  return false;
}

template <class Ratio, class Rep>
constexpr Nanos ceil_integral(Rep given) noexcept {
  using Count = decltype(given + Nanos());  // at least 64 bits wide
  const auto count = static_cast<Count>(given);
  const bool negative = is_negative(count);

  // With a count of groups * divisor + units, each group is a whole number of nanoseconds.
  const Count groups = count / static_cast<Count>(Ratio::divisor);
  constexpr Magnitude per_group = saturating_product(Ratio::factor, Ratio::scale);
  constexpr auto most_groups = static_cast<Count>(static_cast<Magnitude>(never) / per_group);
  if (negative ? groups < 0 - most_groups : groups > most_groups) return negative ? long_ago : never;
  const Nanos of_groups = most_groups == 0 ? 0 : static_cast<Nanos>(groups) * static_cast<Nanos>(per_group);
  if constexpr (Ratio::divisor == 1) return of_groups;

  const Count left_over = count % static_cast<Count>(Ratio::divisor);
  const auto units = static_cast<Magnitude>(negative ? 0 - left_over : left_over);
  const Quotient fraction = multiply_and_divide(units, Ratio::unit.rest, Ratio::divisor);
  const Magnitude rounding = !negative && fraction.rest != 0 ? 1 : 0;
  const Magnitude of_units =
      saturating_sum(saturating_product(units, Ratio::unit.whole), fraction.whole + rounding);
  if (of_units > static_cast<Magnitude>(never)) return negative ? long_ago : never;
  return saturating_add(of_groups, negative ? -static_cast<Nanos>(of_units) : static_cast<Nanos>(of_units));
}

template <class Rep, class Period>
constexpr Nanos ceil_nanos(std::chrono::duration<Rep, Period> span) noexcept(!std::is_floating_point_v<Rep>) {
  if constexpr (std::is_floating_point_v<Rep>) {
    return ceil_floating<InNanos<Period>>(span.count());
  } else if constexpr (std::is_same_v<decltype(span), std::chrono::nanoseconds>) {
    return span.count();
  } else {
    return ceil_integral<InNanos<Period>>(span.count());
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

#endif
