// Reads the system's clocks.
#pragma once

#include <horolog/time/clock_id.hpp>
#include <horolog/time/nanos.hpp>

namespace horolog::os {

// The kernel restarts process_cpu in a forked child. Here it carries on from the parent's reading.
[[nodiscard]] Nanos read_clock(ClockId clock) noexcept;
[[nodiscard]] Nanos read_wall_clock() noexcept;

// For the fork handlers, which take the reading in the parent and pass it on in the child.
void continue_cpu_clock_from(Nanos parents_reading) noexcept;

}  // namespace horolog::os
