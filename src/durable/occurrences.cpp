#include "durable/occurrences.hpp"

#include <algorithm>
#include <numeric>

namespace horolog::durable::detail {

std::optional<Micros> occurrence_after(const cron::Schedule& schedule, Micros time) {
  const std::optional<WallTime> next = schedule.next(wall_time_of(time));
  return next ? std::optional(ceil_micros(AnyWallTime(*next).nanos())) : std::nullopt;
}

Occurrences occurrences(const cron::Schedule& schedule, Micros first, Micros limit) {
  Occurrences passed{.first = first, .last = first, .count = 1, .next = std::nullopt};
  if (const auto period = schedule.period()) {
    const Micros step = ceil_micros(period->count());
    passed.count += (limit - first) / step;
    passed.last += (passed.count - 1) * step;
  }
  const auto is_past = [&](std::optional<Micros> time) { return time && *time <= limit; };
  while (is_past(passed.next = occurrence_after(schedule, passed.last))) {
    passed.last = *passed.next;
    if (passed.count < Occurrences::most_counted) {
      ++passed.count;
      continue;
    }
    // Years may be left, so bisect for the last.
    for (Micros end = limit; passed.last < end;) {
      const Micros middle = std::midpoint(passed.last, end);
      const std::optional<Micros> beyond = occurrence_after(schedule, middle);
      is_past(beyond) ? passed.last = *beyond : end = middle;
    }
  }
  return passed;
}

Plan skip_until(const Job& job, Micros time) {
  return {occurrences(cron::Schedule::parse(job.expression, job.zone), *job.next_due, time - job.jitter),
          SkipReason::still_running};
}

Plan plan_for(const Job& job, const ScheduleOptions& options, Micros now) {
  // A retry, or a run that an operator has asked for, leaves the schedule where it is.
  if (job.due) return {{*job.due, *job.due, job.missed + 1, job.next_due}, std::nullopt};

  const Micros first = *job.next_due;
  if (options.overlap == Overlap::skip && job.ended && first + job.jitter < *job.ended) {
    return skip_until(job, std::min(*job.ended - 1, now));
  }
  const cron::Schedule schedule = cron::Schedule::parse(job.expression, job.zone);
  const Micros limit = now - job.jitter;
  const Micros oldest_allowed = limit - ceil_micros(options.grace.nanos());
  if (first < oldest_allowed) return {occurrences(schedule, first, oldest_allowed - 1), SkipReason::too_late};
  return {occurrences(schedule, first, limit), std::nullopt};
}

}  // namespace horolog::durable::detail
