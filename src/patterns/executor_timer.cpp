#include <horolog/patterns/executor_timer.hpp>

#include <horolog/sched/timeline.hpp>

namespace horolog {

bool ExecutorTimer::start(Duration delay, Slack slack) {
  return start_at(to_time_point(coalesce(deadline_after(clock_.now(), delay.nanos()), slack.amount.nanos())));
}

// The timer comes first, since only that can throw.
bool ExecutorTimer::start_at(AnyTimePoint deadline) {
  const auto lock = handover_.lock();
  timer_.start_at(deadline);
  const bool was_pending = end_start();
  was_started_ = true;
  deadline_ = deadline.nanos();
  return was_pending;
}

bool ExecutorTimer::stop() noexcept {
  const auto lock = handover_.lock();
  timer_.stop();
  return end_start();
}

bool ExecutorTimer::stop_and_wait() noexcept {
  auto lock = handover_.lock();
  handover_.wait(lock);
  timer_.stop();
  return end_start();
}

std::optional<TimePoint> ExecutorTimer::deadline() const noexcept {
  const auto lock = handover_.lock();
  return is_armed() || handover_.requested() ? std::optional(to_time_point(deadline_)) : std::nullopt;
}

std::optional<std::chrono::nanoseconds> ExecutorTimer::remaining() const noexcept {
  const std::optional<TimePoint> due = deadline();
  if (!due) return std::nullopt;
  return std::chrono::nanoseconds(time_until(AnyTimePoint(*due).nanos(), clock_.now()));
}

bool ExecutorTimer::end_start() noexcept {
  const bool was_armed = is_armed();
  was_started_ = false;
  return handover_.cancel() || was_armed;
}

bool ExecutorTimer::is_armed() const noexcept { return was_started_ && !clock_.ended(); }

// Another thread may have stopped or restarted the timer since it fired.
void ExecutorTimer::on_time() {
  auto lock = handover_.lock();
  if (timer_.pending() || !is_armed()) return;
  was_started_ = false;
  handover_.request(std::move(lock));
}

}  // namespace horolog
