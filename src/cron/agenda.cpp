#include "cron/agenda.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "cron/offset_changes.hpp"

namespace horolog::cron {
namespace {

// A step back of less than this is a time service at work, and must not make any job run twice.
constexpr Duration small_clock_change = std::chrono::minutes(1);

std::optional<Nanos> nanos_of(std::optional<WallTime> time) noexcept {
  return time ? std::optional(AnyWallTime(*time).nanos()) : std::nullopt;
}

// A stored time that lies far ahead was written by a wrong clock, and waiting for it could take years.
bool can_resume_from(std::optional<Nanos> stored, Nanos now) noexcept {
  return stored && saturating_sub(*stored, now) < Duration(large_clock_change).nanos();
}

Skipped skipped(SkipReason reason, Nanos first, Nanos last) noexcept {
  return {.reason = reason, .first = to_wall_time(first), .last = to_wall_time(last)};
}

}  // namespace

CalendarAgenda::CalendarAgenda(const Schedule& schedule, const JobOptions& options, Reading start) noexcept
    : schedule_(schedule),
      grace_(options.grace.nanos()),
      stored_(nanos_of(options.last_due)),
      last_(start),
      furthest_(start.wall),
      due_(first_after(can_resume_from(stored_, start.wall) ? *stored_ : start.wall)) {}

Verdict CalendarAgenda::take(Reading now) noexcept {
  const bool follow = must_follow_step_back(now);
  if (now.wall < due_) {
    // A job waits out a smaller step simply by keeping its due time.
    if (follow) due_ = first_after(now.wall);
    return {};
  }

  Nanos first = due_;
  const Nanos last = last_between(first, now.wall);
  due_ = first_after(now.wall);
  // The clock was far behind and has been put right. The caller has handled what lies up to the stored time.
  if (stored_ && first <= *stored_ && *stored_ <= now.wall) first = first_after(*stored_);
  if (first > last) return {};

  Verdict verdict;
  if (const Nanos oldest_allowed = saturating_sub(now.wall, grace_); first < oldest_allowed) {
    verdict.too_late = skipped(SkipReason::too_late, first, last_between(first, oldest_allowed - 1));
    first = first_after(oldest_allowed - 1);
    if (first > last) return verdict;
  }
  // A caller who stores due times needs the last one, or its next start would make up the others again.
  verdict.call = to_wall_time(stored_ ? last : first);
  if (first != last) {
    verdict.merged = stored_ ? skipped(SkipReason::merged, first, last_between(first, last - 1))
                             : skipped(SkipReason::merged, first_after(first), last);
  }
  return verdict;
}

Nanos CalendarAgenda::first_after(Nanos time) const noexcept {
  const auto firing =
      schedule_.next(std::chrono::sys_time<std::chrono::nanoseconds>(std::chrono::nanoseconds(time)));
  return nanos_of(firing).value_or(never);
}

// The latest firing from `firing` up to `limit`. It bisects, since a century may lie between them.
Nanos CalendarAgenda::last_between(Nanos firing, Nanos limit) const noexcept {
  const auto within_limit = [&](Nanos time) { return time != never && time <= limit; };
  for (Nanos next = first_after(firing); within_limit(next); next = first_after(firing)) {
    const Nanos middle = std::midpoint(next, limit);
    const Nanos beyond_middle = first_after(middle);
    if (within_limit(beyond_middle)) {
      firing = beyond_middle;
    } else {
      firing = next;
      limit = middle;
    }
  }
  return firing;
}

bool CalendarAgenda::must_follow_step_back(Reading now) noexcept {
  const Nanos without_step = saturating_add(last_.wall, saturating_sub(now.steady, last_.steady));
  last_ = now;
  furthest_ = later_of(furthest_, later_of(without_step, now.wall));
  const Duration waited_out = schedule_.fixed_time() ? Duration(large_clock_change) : small_clock_change;
  if (saturating_sub(furthest_, now.wall) < waited_out.nanos()) return false;
  furthest_ = now.wall;
  return true;
}

PeriodAgenda::PeriodAgenda(Duration period, const JobOptions& options, Reading start) noexcept
    : period_(period), grace_(options.grace.nanos()) {
  if (const auto stored = nanos_of(options.last_due); can_resume_from(stored, start.wall)) {
    const Nanos last_tick = saturating_sub(start.steady, saturating_sub(start.wall, *stored));
    first_tick_ = to_time_point(saturating_add(last_tick, period.nanos()));
  }
}

Verdict PeriodAgenda::take(Tick tick, Reading now) const noexcept {
  const Nanos late = time_until(now.steady, AnyTimePoint(tick.due).nanos());
  const Nanos due = saturating_sub(now.wall, late);
  const auto period = static_cast<std::uint64_t>(period_.nanos());
  const auto ticks_back = [&](std::uint64_t count) {
    return saturating_sub(due, static_cast<Nanos>(std::min<std::uint64_t>(count * period, never)));
  };
  if (late > grace_) return {.too_late = skipped(SkipReason::too_late, ticks_back(tick.missed), due)};

  Verdict verdict{.call = to_wall_time(due)};
  const std::uint64_t in_time = std::min(tick.missed, static_cast<std::uint64_t>(grace_ - late) / period);
  if (in_time < tick.missed) {
    verdict.too_late = skipped(SkipReason::too_late, ticks_back(tick.missed), ticks_back(in_time + 1));
  }
  if (in_time > 0) verdict.merged = skipped(SkipReason::merged, ticks_back(in_time), ticks_back(1));
  return verdict;
}

}  // namespace horolog::cron
