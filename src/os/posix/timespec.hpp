// Times in the form that POSIX calls take.
#pragma once

#include <ctime>
#include <limits>

#include <horolog/time/nanos.hpp>

namespace horolog::os {

inline constexpr Nanos nanos_per_second = 1'000'000'000;

// Requires a span or time that is not negative. One that a 32-bit time_t cannot hold comes out shorter.
[[nodiscard]] inline timespec to_timespec(Nanos nanos) noexcept {
  timespec time{};
  time.tv_sec = static_cast<time_t>(earlier_of(nanos / nanos_per_second, std::numeric_limits<time_t>::max()));
  time.tv_nsec = static_cast<long>(nanos % nanos_per_second);
  return time;
}

// clock_gettime fails only for an unknown clock or a bad address.
[[nodiscard]] inline Nanos read_kernel_clock(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * nanos_per_second + time.tv_nsec;
}

}  // namespace horolog::os
