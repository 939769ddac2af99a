#include <horolog/patterns/pacer.hpp>

#include <horolog/sched/timeline.hpp>

namespace horolog {

Pacer::Pacer(Timeline& timeline, Duration period, PacerOptions options)
    : timeline_(timeline.shared_from_this()),
      cadence_{.policy = options.missed},
      spin_(options.spin.nanos()) {
  reset(period);
}

Pacer::Pacer(Scheduler& scheduler, Duration period, PacerOptions options)
    : Pacer(scheduler.timeline(), period, options) {}

Pacer::Pacer(Duration period, PacerOptions options) : Pacer(default_timeline(), period, options) {}

Tick Pacer::wait() { return *wait({}); }

std::optional<Tick> Pacer::wait(const DeadlineToken& stop) {
  if (!stop.sleep_until(*timeline_, cadence_.due, spin_) || stop.stop_requested()) return std::nullopt;
  return cadence_.take(later_of(timeline_->now(), cadence_.due));
}

void Pacer::reset() noexcept { cadence_.due = deadline_after(timeline_->now(), cadence_.period); }

void Pacer::reset(Duration period) {
  cadence_.period = checked_period(period);
  reset();
}

}  // namespace horolog
