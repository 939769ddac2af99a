#include "sched/sim/sim_timeline.hpp"

#include "sched/sim/sim_driver.hpp"

namespace horolog::detail {

Nanos SimTimeline::wall_now() const noexcept {
  return earlier_of(saturating_add(now(), wall_offset_.load()), never - 1);
}

Nanos SimTimeline::time_at_wall(Nanos wall_time) const noexcept {
  return wall_time == never ? never : later_of(saturating_sub(wall_time, wall_offset_.load()), now());
}

std::shared_ptr<SimThread> SimTimeline::add_thread() { return driver.load()->add_thread(); }

void SimTimeline::park(wake::Parker& parker, Nanos deadline, Nanos /*spin*/) {
  const bool takes_turns = threads->role_of_this_thread() != SimThreads::Role::outsider;
  if (SimDriver* const sim = takes_turns ? nullptr : driver.load()) sim->before_blocking(deadline, parker);

  Blocked sleeper(parker, deadline);
  std::unique_lock guard(mutex_);
  if (now() >= deadline) {
    guard.unlock();
    if (takes_turns) threads->sleep_for_no_time();
    return;
  }
  sleepers_.push_back(sleeper);
  sleeper_added_.notify_all();
  guard.unlock();
  const auto leave = [&](Blocked* awake) {
    guard.lock();
    awake->unlist();
  };
  const std::unique_ptr<Blocked, decltype(leave)> even_if_it_throws(&sleeper, leave);
  takes_turns ? threads->sleep(parker, deadline) : parker.park_until(never);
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

// The Threads have settled and cannot run meanwhile, so for the test a long wait is a mistake.
void SimTimeline::wait_for_sleepers(std::size_t count) {
  const auto enough = [&] {
    std::size_t asleep = 0;
    for (const Blocked& sleeper : sleepers_) asleep += sleeper.asleep() ? 1 : 0;
    return asleep >= count;
  };
  std::unique_lock guard(mutex_);
  if (threads->role_of_this_thread() == SimThreads::Role::outsider) return sleeper_added_.wait(guard, enough);
  if (!sleeper_added_.wait_for(guard, threads->patience() / 2, enough)) {
    throw_logic_error("every Thread is blocked or has ended, and fewer than that are asleep");
  }
}

}  // namespace horolog::detail
