// What a job does each time it looks at the clock: the rules for missed firings and clock steps.
// It reads no clock and knows no timer.
#pragma once

#include <optional>

#include <horolog/cron/job_options.hpp>
#include <horolog/cron/schedule.hpp>
#include <horolog/time/cadence.hpp>

namespace horolog::cron {

// The two clocks at one moment. Comparing two readings shows how far the wall clock was set in between.
struct Reading {
  Nanos wall;
  Nanos steady;
};

// What becomes of the firings that have come due.
struct Verdict {
  std::optional<Skipped> too_late{};
  std::optional<Skipped> merged{};
  std::optional<WallTime> call{};  // the due time that the callback gets
};

class CalendarAgenda {
 public:
  CalendarAgenda(const Schedule& schedule, const JobOptions& options, Reading start) noexcept;

  // The next firing, or `never`. It lies in the past if there is one to make up.
  [[nodiscard]] Nanos due() const noexcept { return due_; }

  // No step of the clock to this time or a later one can change due().
  [[nodiscard]] Nanos valid_from() const noexcept { return furthest_; }

  // Moves on to `now`. It must be called after a step of a minute or more to before valid_from(), and is
  // harmless at any other time.
  [[nodiscard]] Verdict take(Reading now) noexcept;

 private:
  [[nodiscard]] Nanos first_after(Nanos time) const noexcept;
  [[nodiscard]] Nanos last_between(Nanos firing, Nanos limit) const noexcept;
  [[nodiscard]] bool must_follow_step_back(Reading now) noexcept;

  Schedule schedule_;
  Nanos grace_;
  std::optional<Nanos> stored_;  // the caller's last due time
  Reading last_;
  Nanos furthest_;  // the latest time that the wall clock has shown since the job last followed it back
  Nanos due_;
};

// The same for @every, whose ticks come from a Ticker with Missed::skip.
class PeriodAgenda {
 public:
  PeriodAgenda(Duration period, const JobOptions& options, Reading start) noexcept;

  [[nodiscard]] Duration period() const noexcept { return period_; }
  // Nothing if it is simply one period after the start.
  [[nodiscard]] std::optional<TimePoint> first_tick() const noexcept { return first_tick_; }

  [[nodiscard]] Verdict take(Tick tick, Reading now) const noexcept;

 private:
  Duration period_;
  Nanos grace_;
  std::optional<TimePoint> first_tick_;
};

}  // namespace horolog::cron
