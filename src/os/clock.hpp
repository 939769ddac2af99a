// Reads the system's clocks.
#pragma once

#include <horolog/time/clock_id.hpp>
#include <horolog/time/nanos.hpp>

namespace horolog::os {

// The kernel restarts process_cpu in a forked child. Here it carries on from the parent's reading.
[[nodiscard]] Nanos read_clock(ClockId clock) noexcept;
[[nodiscard]] Nanos read_wall_clock() noexcept;

// How far the wall clock may seem to move against the monotonic one within a second, without having been set.
// Linux adjusts both alike. Elsewhere only one is adjusted, and on Windows it may move in ticks of 16 ms.
#ifdef HOROLOG_LINUX
inline constexpr Nanos wall_clock_wander = 1'000'000;
#else
inline constexpr Nanos wall_clock_wander = 50'000'000;
#endif

// Whether the monotonic clock goes on during a suspend, and so can stand in for ClockId::boottime.
#if defined(_WIN32) || defined(__APPLE__)
inline constexpr bool monotonic_counts_suspend = true;
#else
inline constexpr bool monotonic_counts_suspend = false;
#endif

// For the fork handlers, which take the reading in the parent and pass it on in the child.
void continue_cpu_clock_from(Nanos parents_reading) noexcept;

}  // namespace horolog::os
