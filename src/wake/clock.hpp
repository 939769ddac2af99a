// Reads the kernel's clocks, and writes times in the forms that its timers take.
#pragma once

#include <ctime>

#include <horolog/time/nanos.hpp>
#include <horolog/wake/mechanism.hpp>

namespace horolog::wake {

// The kernel restarts process_cpu in a forked child; here it carries on from the parent's reading.
[[nodiscard]] Nanos read_clock(ClockId clock) noexcept;
[[nodiscard]] Nanos read_wall_clock() noexcept;
[[nodiscard]] Nanos read_kernel_clock(clockid_t clock) noexcept;

[[nodiscard]] clockid_t kernel_id(ClockId clock) noexcept;

// Requires a span or time that is not negative.
[[nodiscard]] timespec to_timespec(Nanos nanos) noexcept;

// An absolute one-shot setting. A time that has passed expires at once, where zero would disarm.
[[nodiscard]] itimerspec expiry_at(Nanos kernel_time) noexcept;

// The same for a deadline from read_clock(). `never` disarms.
[[nodiscard]] itimerspec expiry_at(ClockId clock, Nanos deadline) noexcept;

// For the fork handlers: take the reading in the parent, and continue from it in the child.
void continue_cpu_clock_from(Nanos parents_reading) noexcept;

}  // namespace horolog::wake
