#include "sched/sim/sim_timeline.hpp"

#include "sched/sim/sim_driver.hpp"

namespace horolog::detail {

Nanos SimTimeline::wall_now() const noexcept {
  return earlier_of(saturating_add(now(), wall_offset_.load()), never - 1);
}

Nanos SimTimeline::time_at_wall(Nanos wall_time) const noexcept {
  return wall_time == never ? never : later_of(saturating_sub(wall_time, wall_offset_.load()), now());
}

void SimTimeline::park(wake::Parker& parker, Nanos deadline, Nanos /*spin*/) {
  if (SimDriver* const sim = driver.load()) sim->before_blocking(deadline, parker);

  Blocked sleeper(parker, deadline);
  std::unique_lock guard(mutex_);
  if (now() >= deadline) return;
  sleepers_.push_back(sleeper);
  sleeper_added_.notify_all();
  guard.unlock();
  parker.park_until(never);
  guard.lock();
  sleeper.unlist();
}

Nanos SimTimeline::move_to(Nanos time) noexcept {
  const std::lock_guard guard(mutex_);
  now_.store(later_of(now(), earlier_of(time, never - 1)));
  for (const Blocked& sleeper : sleepers_) {
    if (sleeper.deadline <= now()) sleeper.parker.unpark();
  }
  return now();
}

Nanos SimTimeline::first_sleepers_deadline() noexcept {
  const std::lock_guard guard(mutex_);
  Nanos first = never;
  for (const Blocked& sleeper : sleepers_) {
    if (sleeper.asleep()) first = earlier_of(first, sleeper.deadline);
  }
  return first;
}

void SimTimeline::wait_for_sleepers(std::size_t count) {
  std::unique_lock guard(mutex_);
  sleeper_added_.wait(guard, [&] {
    std::size_t asleep = 0;
    for (const Blocked& sleeper : sleepers_) asleep += sleeper.asleep() ? 1 : 0;
    return asleep >= count;
  });
}

}  // namespace horolog::detail
