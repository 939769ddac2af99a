#include <horolog/deadline_token.hpp>

namespace horolog {

// Two of the kernel's clocks need not keep pace, so between those this is only a time to look again.
Nanos DeadlineToken::limit_on(const Timeline& clock) const noexcept {
  const Timeline* const own = timeline();
  if (own == nullptr || time_ == never) return never;
  if (own->same_clock_as(clock)) return time_;
  if (!own->kernel_clock() || !clock.kernel_clock()) return never;
  return deadline_after(clock.now(), time_until(time_, own->now()));
}

bool DeadlineToken::sleep_until(Timeline& clock, Nanos time, Nanos spin) const {
  const std::shared_ptr<Timeline> outlives_the_scheduler = clock.shared_from_this();
  for (;;) {
    const Nanos limit = limit_on(clock);
    if (stop_requested()) return false;
    wake::Parker parker("a sleep");
    bool stopped_first = false;
    {
      const std::stop_callback on_stop(*this, [&] { stopped_first = parker.unpark(); });
      clock.park(parker, earlier_of(time, limit), time <= limit ? spin : 0);
    }
    if (stopped_first || time <= limit) return !stopped_first;
  }
}

}  // namespace horolog
