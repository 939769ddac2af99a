#include "os/clock.hpp"

#include "os/linux/kernel_clock.hpp"

namespace horolog::os {
namespace {

Nanos ancestors_cpu_time = 0;  // written only in a new child, which has one thread

}  // namespace

clockid_t kernel_id(ClockId clock) noexcept {
  switch (clock) {
    case ClockId::boottime: return CLOCK_BOOTTIME;
    case ClockId::process_cpu: return CLOCK_PROCESS_CPUTIME_ID;
    case ClockId::monotonic: break;
  }
  return CLOCK_MONOTONIC;
}

Nanos read_clock(ClockId clock) noexcept {
  return read_kernel_clock(kernel_id(clock)) + (clock == ClockId::process_cpu ? ancestors_cpu_time : 0);
}

Nanos read_wall_clock() noexcept { return read_kernel_clock(CLOCK_REALTIME); }

void continue_cpu_clock_from(Nanos parents_reading) noexcept { ancestors_cpu_time = parents_reading; }

}  // namespace horolog::os
