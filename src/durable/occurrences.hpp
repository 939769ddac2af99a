// The arithmetic of a stored schedule: which occurrences have passed, and what becomes of them.
// It depends on the row and the time alone, so every replica comes to the same result.
#pragma once

#include <horolog/cron/schedule.hpp>
#include <horolog/durable/options.hpp>

#include "durable/exchange.hpp"

namespace horolog::durable::detail {

[[nodiscard]] std::optional<Micros> occurrence_after(const cron::Schedule& schedule, Micros time);

// Successive occurrences, and the one after them.
struct Occurrences {
  // Those of a calendar schedule are counted one by one, and no further than this.
  static constexpr std::int64_t most_counted = 100'000;

  Micros first = 0;
  Micros last = 0;
  std::int64_t count = 0;
  std::optional<Micros> next;
};

// From `first`, which is one, up to and including `limit`.
[[nodiscard]] Occurrences occurrences(const cron::Schedule& schedule, Micros first, Micros limit);

struct Plan {
  Occurrences passed;
  std::optional<SkipReason> skip;  // or else they become one run
};

// For a schedule that is due. A skip leaves the occurrences after it to another plan.
// Throws cron::ParseError, as when this machine lacks the zone.
[[nodiscard]] Plan plan_for(const Job& job, const ScheduleOptions& options, Micros now);

// For one with Overlap::skip, whose run was still going on at that time.
[[nodiscard]] Plan skip_until(const Job& job, Micros time);

}  // namespace horolog::durable::detail
