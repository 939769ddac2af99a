// Linux's clocks, and the settings of its timers.
#pragma once

#include <ctime>

#include "os/clock.hpp"
#include "os/posix/timespec.hpp"

namespace horolog::os {

[[nodiscard]] clockid_t kernel_id(ClockId clock) noexcept;

// The setting of a one-shot timer. It is never zero, which would disarm the timer.
[[nodiscard]] inline itimerspec one_shot(Nanos value) noexcept {
  return {.it_interval = {}, .it_value = to_timespec(later_of(value, 1))};
}

// A relative setting that expires at the deadline; `never` disarms. An absolute one would be wrong where a
// preloaded library such as faketime shows the program other times than the kernel has.
[[nodiscard]] inline itimerspec expiry_at(ClockId clock, Nanos deadline) noexcept {
  return deadline == never ? itimerspec{} : one_shot(time_until(deadline, read_clock(clock)));
}

}  // namespace horolog::os
