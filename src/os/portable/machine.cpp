// What the standard library can tell of a system. Such a system has one clock for all schedulers, and its
// threads are left as it starts them.

#include <algorithm>
#include <chrono>
#include <thread>

#include <horolog/detail/outside_work.hpp>
#include <horolog/time/duration.hpp>

#include "os/clock.hpp"
#include "os/counter.hpp"
#include "os/kernel_thread.hpp"
#include "os/scheduling.hpp"
#include "os/turn_signal.hpp"

namespace horolog::os {

// These are the program's own clocks, so a timer is never early by what that reads.
Nanos read_clock(ClockId /*clock*/) noexcept {
  return AnyTimePoint(std::chrono::steady_clock::now()).nanos();
}
Nanos read_wall_clock() noexcept { return AnyWallTime(std::chrono::system_clock::now()).nanos(); }

void continue_cpu_clock_from(Nanos /*parents_reading*/) noexcept {}

detail::CounterRate counter_rate() noexcept { return 0; }

Scheduling Scheduling::of_this_thread() noexcept {
  Scheduling found;
  const std::size_t count = std::min<std::size_t>(std::thread::hardware_concurrency(), found.cores.size());
  for (std::size_t core = 0; core < count; ++core) found.cores[core] = true;
  return found;
}

Scheduling Scheduling::of_main_thread() noexcept { return of_this_thread(); }
bool Scheduling::can_be_regained() const noexcept { return true; }
bool may_be_sandboxed() noexcept { return false; }
void ask_for_short_time_slices() noexcept {}
void TurnSignal::wait(std::uint32_t seen, Nanos span) const noexcept { wait_on(word_, seen, span); }
void TurnSignal::Wakeup::deliver() const noexcept { wake_one(word); }

void KernelThread::attach() noexcept {}
void KernelThread::detach() noexcept {}
bool KernelThread::is_blocked() const noexcept { return false; }

}  // namespace horolog::os

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): on Linux it has state
std::set<horolog::detail::OutsideWork> horolog::detail::OutsideWorkFinder::find(Nanos /*recent*/) {
  return {};
}
