#include "os/counter.hpp"

#ifdef HOROLOG_HAS_CYCLE_COUNTER

#include <algorithm>
#include <array>
#include <atomic>

#include "os/linux/kernel_file.hpp"
#include "os/posix/timespec.hpp"

namespace horolog::os {
namespace {

using detail::CounterRate;

constinit std::atomic<CounterRate> measured_rate{0};  // threads that come together each measure it

bool kernel_clock_is_the_counter() noexcept {
  std::array<char, 16> name;
  return read_kernel_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name) ==
         "tsc\n";
}

std::uint64_t read_counter_in_order() noexcept {
  __builtin_ia32_lfence();
  const std::uint64_t counter = detail::read_counter();
  __builtin_ia32_lfence();
  return counter;
}

// Both readings of the counter lie inside the span that the unadjusted clock measures, so the quotient can
// only be too small. Being preempted makes it much too small, hence the best of several.
CounterRate measure_rate() noexcept {
  constexpr int attempts = 4;
  constexpr Nanos span = 10'000;
  constexpr int most_reads = 2000;  // in case a preloaded library has frozen the clock
  CounterRate best = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Nanos begin = read_kernel_clock(CLOCK_MONOTONIC_RAW);
    const std::uint64_t first = read_counter_in_order();
    std::uint64_t last = first;
    Nanos elapsed = 0;
    for (int reads = 0; elapsed < span && reads < most_reads; ++reads) {
      last = read_counter_in_order();
      elapsed = read_kernel_clock(CLOCK_MONOTONIC_RAW) - begin;
    }
    if (elapsed < span || last <= first) continue;
    best = std::max(best, (last - first) * detail::counter_rate_unit / static_cast<CounterRate>(elapsed + 1));
  }
  return best;
}

}  // namespace

CounterRate counter_rate() noexcept {
  if (!kernel_clock_is_the_counter()) return 0;
  if (measured_rate.load() == 0) measured_rate.store(measure_rate());
  return measured_rate.load();
}

}  // namespace horolog::os

#else

horolog::detail::CounterRate horolog::os::counter_rate() noexcept { return 0; }

#endif
