#include <horolog/patterns/deadline.hpp>

#include <horolog/runtime.hpp>
#include <horolog/sched/timeline.hpp>

namespace horolog {
namespace {

// On a copy, because a stop callback may destroy the Deadline whose source this is.
void request_stop(const std::stop_source& source) noexcept { std::stop_source(source).request_stop(); }

TimePoint after(const Scheduler& scheduler, Duration timeout) noexcept {
  return to_time_point(deadline_after(AnyTimePoint(scheduler.now()).nanos(), timeout.nanos()));
}

}  // namespace

Deadline::Deadline(Scheduler& scheduler, AnyTimePoint time, const std::stop_token& parent)
    : timeline_(scheduler.timeline().shared_from_this()),
      time_(time.nanos()),
      timer_(scheduler, [this] { expire(); }),
      on_parent_stop_(parent, Cancel{*this}) {
  if (time_ <= timeline_->now()) {
    expire();
  } else {
    static_cast<void>(timer_.start_at(time));  // it declines if the parent has stopped
  }
}

Deadline::Deadline(Scheduler& scheduler, Duration timeout, const std::stop_token& parent)
    : Deadline(scheduler, after(scheduler, timeout), parent) {}

Deadline::Deadline(Duration timeout, const std::stop_token& parent)
    : Deadline(Runtime::global(), timeout, parent) {}

Deadline::Deadline(AnyTimePoint time, const std::stop_token& parent)
    : Deadline(Runtime::global(), time, parent) {}

bool Deadline::expired() const noexcept {
  return source_.stop_requested() && outcome_.load() == Outcome::expired;
}

std::chrono::nanoseconds Deadline::remaining() const noexcept {
  return std::chrono::nanoseconds(source_.stop_requested() ? 0 : time_until(time_, timeline_->now()));
}

bool Deadline::decide(Outcome outcome) noexcept {
  Outcome open = Outcome::open;
  return outcome_.compare_exchange_strong(open, outcome);
}

void Deadline::expire() noexcept {
  if (decide(Outcome::expired)) request_stop(source_);
}

// Another thread may not stop a Loop's timer, but may interrupt it. Its callback then has nothing to do.
void Deadline::cancel() noexcept {
  if (decide(Outcome::cancelled)) timer_.interrupt();
  request_stop(source_);
}

}  // namespace horolog
