#include <horolog/patterns/deadline.hpp>

#include <exception>

#include <horolog/detail/service.hpp>

namespace horolog {
namespace {

// On a copy, because a stop callback may destroy the Deadline whose source this is.
void request_stop(const std::stop_source& source) noexcept { std::stop_source(source).request_stop(); }

Nanos time_after(const Timeline& clock, Duration timeout) noexcept {
  return deadline_after(clock.now(), timeout.nanos());
}

// The wall clock is read first, so that the result is never early.
Nanos time_at(const Timeline& clock, AnyWallTime time) noexcept {
  if (time.nanos() == never) return never;
  const Nanos left = time_until(time.nanos(), clock.wall_now());
  return deadline_after(clock.now(), left);
}

Nanos no_later_than(const DeadlineToken& parent, const Timeline& clock, Nanos time) noexcept {
  const Timeline* const parents = parent.timeline();
  return parents != nullptr && parents->same_clock_as(clock) ? earlier_of(time, parent.limit_on(clock))
                                                             : time;
}

}  // namespace

// A parent that has been cancelled counts as the first cause, even if the time is up too.
Deadline::Deadline(StopsOn stops_on, Scheduler& scheduler, Nanos time, const DeadlineToken& parent)
    : timeline_(scheduler.timeline().shared_from_this()),
      time_(no_later_than(parent, *timeline_, time)),
      stops_on_(stops_on),
      timer_(std::in_place, scheduler, [this] { on_time(); }) {
  if (parent.stop_requested() && parent.limit_on(*timeline_) > timeline_->now()) decide(Outcome::cancelled);
  on_parent_stop_.emplace(parent, Cancel{*this});
  if (expired()) {
    request_stop(source_);
  } else {
    static_cast<void>(timer_->start_at(to_time_point(time_)));  // it declines if the parent has stopped
  }
}

Deadline::Deadline(Scheduler& scheduler, Duration timeout, const DeadlineToken& parent)
    : Deadline(StopsOn::scheduler, scheduler, time_after(scheduler.timeline(), timeout), parent) {}

Deadline::Deadline(Scheduler& scheduler, AnyTimePoint time, const DeadlineToken& parent)
    : Deadline(StopsOn::scheduler, scheduler, time.nanos(), parent) {}

Deadline::Deadline(Scheduler& scheduler, AnyWallTime time, const DeadlineToken& parent)
    : Deadline(StopsOn::scheduler, scheduler, time_at(scheduler.timeline(), time), parent) {}

Deadline::Deadline(AnyTimePoint time, const DeadlineToken& parent)
    : Deadline(StopsOn::service_workers, detail::service_timers(), time.nanos(), parent) {}

Deadline::Deadline(Duration timeout, const DeadlineToken& parent)
    : Deadline(to_time_point(time_after(default_timeline(), timeout)), parent) {}

Deadline::Deadline(AnyWallTime time, const DeadlineToken& parent)
    : Deadline(to_time_point(time_at(default_timeline(), time)), parent) {}

// Its tokens have said since the deadline that they are stopped, and must not take that back.
Deadline::~Deadline() {
  on_parent_stop_.reset();
  timer_.reset();
  if (expired()) request_stop(source_);
}

bool Deadline::decide(Outcome outcome) const noexcept {
  Outcome open = Outcome::open;
  return outcome_.compare_exchange_strong(open, outcome);
}

bool Deadline::expired() const noexcept {
  if (outcome_.load() == Outcome::open && timeline_->now() >= time_) decide(Outcome::expired);
  return outcome_.load() == Outcome::expired;
}

std::chrono::nanoseconds Deadline::remaining() const noexcept {
  return std::chrono::nanoseconds(source_.stop_requested() ? 0 : time_until(time_, timeline_->now()));
}

// Another thread may not stop a Loop's timer, but may interrupt it. Its callback then has nothing to do.
void Deadline::cancel() noexcept {
  if (!expired()) decide(Outcome::cancelled);
  timer_->interrupt();
  request_stop(source_);
}

void Deadline::on_time() noexcept {
  if (!expired() || source_.stop_requested()) return;
  if (stops_on_ == StopsOn::service_workers && workers_tried_ < detail::service_worker_count) {
    // If no thread is to be had, this one must do.
    try {
      return hand_to_next_worker();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  request_stop(source_);
}

// A worker may be held up by another token's stop callback. So the timer comes back, and then tries the next
// one.
void Deadline::hand_to_next_worker() {
  constexpr Duration patience = std::chrono::milliseconds(5);
  if (workers_tried_ != 0) detail::service_worker(workers_tried_ - 1).clear(handed_over_);
  handed_over_ =
      detail::service_worker(workers_tried_).set_timeout({}, [source = source_] { request_stop(source); });
  ++workers_tried_;
  static_cast<void>(timer_->start_at(to_time_point(time_after(*timeline_, patience))));
}

}  // namespace horolog
