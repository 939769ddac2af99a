// The firings of a job that are waiting for its executor. They are judged only when their run begins, so the
// rules for missed firings cover that wait too.
// Threads: the timer's thread adds to a backlog, and the executor's takes from it.
#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include "cron/agenda.hpp"

namespace horolog::cron {

// It follows the schedule with an agenda of its own, which lags behind the timer's.
class CalendarBacklog {
 public:
  explicit CalendarBacklog(CalendarAgenda agenda) noexcept : agenda_(std::move(agenda)) {}

  void add(Reading fired_at) noexcept {
    const std::lock_guard lock(mutex_);
    if (!latest_ || latest_->wall < fired_at.wall) latest_ = fired_at;
  }

  // A firing that has come due stays due, even if the clock has been set back since.
  [[nodiscard]] Verdict take(Reading now) noexcept {
    const std::lock_guard lock(mutex_);
    const std::optional<Reading> latest = std::exchange(latest_, std::nullopt);
    if (!latest || latest->wall <= now.wall) return agenda_.take(now);
    const Verdict verdict = agenda_.take(*latest);
    static_cast<void>(agenda_.take(now));  // it notes the step
    return verdict;
  }

 private:
  std::mutex mutex_;
  CalendarAgenda agenda_;
  std::optional<Reading> latest_;  // by the wall clock
};

class PeriodBacklog {
 public:
  void add(Tick tick) noexcept {
    const std::lock_guard lock(mutex_);
    if (latest_) tick.missed += latest_->missed + 1;
    latest_ = tick;
  }

  [[nodiscard]] std::optional<Tick> take() noexcept {
    const std::lock_guard lock(mutex_);
    return std::exchange(latest_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<Tick> latest_;
};

}  // namespace horolog::cron
