// What Deadline::token() returns: a std::stop_token that also knows when it will stop, as Go's context does.
// Timing:   every wait of this library that is given one ends at that time, whatever the Deadline's scheduler
// is
//           doing, and a Sim counts such a wait as a sleeper.
// Threads:  as for std::stop_token.
// Lifetime: once its Deadline has been destroyed, it has no time and stays as it is.
// A copy into a plain std::stop_token loses the time, so take parameters as DeadlineToken.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include <horolog/sched/timeline.hpp>
#include <horolog/time/duration.hpp>

namespace horolog {

class HOROLOG_EXPORT DeadlineToken : public std::stop_token {
 public:
  // It has no time.
  DeadlineToken(std::stop_token token = {}) noexcept : std::stop_token(std::move(token)) {}

  // On the clock of its Deadline's scheduler.
  [[nodiscard]] std::optional<TimePoint> deadline() const noexcept {
    return timeline() != nullptr ? std::optional(to_time_point(time_)) : std::nullopt;
  }

  // True from the deadline on, even if the scheduler has yet to run the stop callbacks.
  [[nodiscard]] bool stop_requested() const noexcept {
    return std::stop_token::stop_requested() || (timeline() != nullptr && timeline_->now() >= time_);
  }

  // For building waits. The first is the clock of deadline(), or null. The second is when a wait on the given
  // clock must ask stop_requested() again, or `never` if only a stop callback can tell it.
  [[nodiscard]] Timeline* timeline() const noexcept { return stop_possible() ? timeline_.get() : nullptr; }
  [[nodiscard]] Nanos limit_on(const Timeline& clock) const noexcept;

  // Blocks as Timeline::park() does. Returns false if this token stopped before the time was up.
  bool sleep_until(Timeline& clock, Nanos time, Nanos spin = 0) const;

 private:
  friend class Deadline;

  DeadlineToken(std::stop_token token, std::shared_ptr<Timeline> clock, Nanos time) noexcept
      : std::stop_token(std::move(token)), timeline_(std::move(clock)), time_(time) {}

  std::shared_ptr<Timeline> timeline_;
  Nanos time_ = never;
};

}  // namespace horolog

#endif
