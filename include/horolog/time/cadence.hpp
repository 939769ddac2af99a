// The ticks of a period: which one to deliver now, and when the next is due.
// Timing:  tick n is due at first + n * period, however late the earlier ones were taken.
// Threads: a plain value; it reads no clock.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <cstdint>

#include <horolog/time/duration.hpp>

namespace horolog {

struct Tick {
  TimePoint due{};
  std::uint64_t missed = 0;  // how many ticks were passed over for this one
};

// What happens after a stall.
enum class Missed {
  skip,   // one tick, the latest that is due; the phase is kept
  burst,  // every tick
  delay,  // one tick, the oldest that is due; if it is over a tenth of the period late, a new phase begins
};

// The period in nanoseconds. Throws std::invalid_argument unless it is positive.
[[nodiscard]] constexpr Nanos checked_period(Duration period) {
  if (period.nanos() <= 0) detail::throw_invalid_argument("a period must be positive");
  return period.nanos();
}

struct Cadence {
  Nanos due = never;
  Nanos period = never;  // positive
  Missed policy = Missed::skip;

  // Delivers a tick and moves on to the next. Requires due <= now.
  constexpr Tick take(Nanos now) noexcept {
    // Unsigned, because `due` may lie further back than a signed span can reach.
    const std::uint64_t behind = static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(due);
    const auto step = static_cast<std::uint64_t>(period);
    const std::uint64_t missed = policy == Missed::burst || behind < step ? 0 : behind / step;

    if (missed != 0 && policy == Missed::skip) due = now - static_cast<Nanos>(behind % step);
    const Tick tick{to_time_point(due), missed};
    due = saturating_add(policy == Missed::delay && behind > step / 10 ? now : due, period);
    return tick;
  }
};

}  // namespace horolog

#endif
