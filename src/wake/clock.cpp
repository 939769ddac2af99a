#include "wake/clock.hpp"

#include "wake/wall_clock.hpp"

namespace horolog::wake {
namespace {

constexpr Nanos second = 1'000'000'000;

Nanos ancestors_cpu_time = 0;  // written only in a new child, which has one thread

Nanos origin_of(ClockId clock) noexcept { return clock == ClockId::process_cpu ? ancestors_cpu_time : 0; }

}  // namespace

// clock_gettime fails only for an unknown clock or a bad address.
Nanos read_kernel_clock(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

Nanos read_clock(ClockId clock) noexcept { return read_kernel_clock(kernel_id(clock)) + origin_of(clock); }

Nanos read_wall_clock() noexcept { return wall_clock->now(); }

clockid_t kernel_id(ClockId clock) noexcept {
  switch (clock) {
    case ClockId::boottime: return CLOCK_BOOTTIME;
    case ClockId::process_cpu: return CLOCK_PROCESS_CPUTIME_ID;
    case ClockId::monotonic: break;
  }
  return CLOCK_MONOTONIC;
}

timespec to_timespec(Nanos nanos) noexcept { return {.tv_sec = nanos / second, .tv_nsec = nanos % second}; }

itimerspec expiry_at(Nanos kernel_time) noexcept {
  return {.it_interval = {}, .it_value = to_timespec(later_of(kernel_time, 1))};
}

itimerspec expiry_at(ClockId clock, Nanos deadline) noexcept {
  return deadline == never ? itimerspec{} : expiry_at(saturating_sub(deadline, origin_of(clock)));
}

void continue_cpu_clock_from(Nanos parents_reading) noexcept { ancestors_cpu_time = parents_reading; }

}  // namespace horolog::wake
