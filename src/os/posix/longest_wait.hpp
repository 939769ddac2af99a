// How long one wait in the system may be. The caller then reads the clock, and waits again.
#pragma once

#include "os/clock.hpp"
#include "os/posix/timespec.hpp"

namespace horolog::os {

// On macOS the clock counts a suspend and a wait does not, so this bounds how late a timer is after a resume.
// Elsewhere it only keeps within the 31 days that POSIX promises to accept.
inline constexpr Nanos longest_wait = (monotonic_counts_suspend ? 10 : 30 * 24 * 60 * 60) * nanos_per_second;

}  // namespace horolog::os
