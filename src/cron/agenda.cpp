#include "cron/agenda.hpp"

#include "cron/offset_changes.hpp"

namespace horolog::cron {

Agenda::Agenda(const Schedule& schedule, Duration grace, Reading start) noexcept
    : schedule_(schedule),
      grace_(grace.nanos()),
      last_(start),
      furthest_(start.wall),
      due_(first_after(start.wall)) {}

std::optional<WallTime> Agenda::take(Reading now) noexcept {
  const bool large_step_back = note_large_step_back(now);
  if (now.wall < due_) {
    // A fixed-time job waits out a small step back simply by keeping its due time.
    if (large_step_back || !schedule_.fixed_time()) due_ = first_after(now.wall);
    return std::nullopt;
  }

  const Nanos oldest_allowed = saturating_sub(now.wall, grace_);
  const Nanos missed = due_ >= oldest_allowed ? due_ : first_after(oldest_allowed - 1);
  due_ = first_after(now.wall);
  return missed <= now.wall ? std::optional(to_wall_time(missed)) : std::nullopt;
}

Nanos Agenda::first_after(Nanos time) const noexcept {
  const auto firing =
      schedule_.next(std::chrono::sys_time<std::chrono::nanoseconds>(std::chrono::nanoseconds(time)));
  return firing ? AnyWallTime(*firing).nanos() : never;
}

bool Agenda::note_large_step_back(Reading now) noexcept {
  const Nanos without_step = saturating_add(last_.wall, saturating_sub(now.steady, last_.steady));
  last_ = now;
  furthest_ = later_of(furthest_, later_of(without_step, now.wall));
  if (saturating_sub(furthest_, now.wall) < Duration(large_clock_change).nanos()) return false;
  furthest_ = now.wall;
  return true;
}

}  // namespace horolog::cron
