// What a calendar job does each time it looks at the clock: the rules for missed firings and clock steps.
// It reads no clock and knows no timer.
#pragma once

#include <optional>

#include <horolog/cron/schedule.hpp>

namespace horolog::cron {

// The two clocks at one moment. Comparing two readings shows how far the wall clock was set in between.
struct Reading {
  Nanos wall;
  Nanos steady;
};

class Agenda {
 public:
  Agenda(const Schedule& schedule, Duration grace, Reading start) noexcept;

  // The next firing, or `never`.
  [[nodiscard]] Nanos due() const noexcept { return due_; }

  // Moves on to `now`, and returns the due time of the call to make, if any. It must be called after each
  // step of the wall clock, and is harmless at any other time.
  [[nodiscard]] std::optional<WallTime> take(Reading now) noexcept;

 private:
  [[nodiscard]] Nanos first_after(Nanos time) const noexcept;
  [[nodiscard]] bool note_large_step_back(Reading now) noexcept;

  Schedule schedule_;
  Nanos grace_;
  Reading last_;
  Nanos furthest_;  // the latest time that the wall clock has shown since its last large step back
  Nanos due_;
};

}  // namespace horolog::cron
