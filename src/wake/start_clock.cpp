#include <horolog/wake/start_clock.hpp>

#ifdef __x86_64__

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "wake/clock.hpp"
#include "wake/descriptor.hpp"

namespace horolog::wake {
namespace {

bool kernel_clock_is_the_counter() noexcept {
  const Descriptor file(
      ::open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC));
  std::array<char, 16> name{};
  return file.is_open() && ::read(file.get(), name.data(), name.size() - 1) > 0 &&
         std::string_view(name.data()) == "tsc\n";
}

std::uint64_t read_counter_in_order() noexcept {
  finish_earlier_work();
  const std::uint64_t counter = read_counter();
  finish_earlier_work();
  return counter;
}

// The counter is read inside the span that the unadjusted clock measures, so the quotient can only be too
// large. Being preempted makes it much too large, hence the best of several.
CounterRate measure_rate() noexcept {
  constexpr int attempts = 4;
  constexpr Nanos span = 12'000;
  constexpr int most_reads = 2000;
  CounterRate least = UINT64_MAX;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Nanos begin = read_kernel_clock(CLOCK_MONOTONIC_RAW);
    const std::uint64_t first = read_counter_in_order();
    std::uint64_t last = first;
    Nanos elapsed = 0;
    for (int reads = 0; elapsed < span && reads < most_reads; ++reads) {
      last = read_counter_in_order();
      elapsed = read_kernel_clock(CLOCK_MONOTONIC_RAW) - begin;
    }
    if (elapsed < span || elapsed > 2 * span || last <= first) continue;
    const CounterRate rate = (static_cast<std::uint64_t>(elapsed + 1) << 32) / (last - first) + 1;
    if (rate < least) least = rate;
  }
  return least == UINT64_MAX ? 0 : least + least / 4;
}

}  // namespace

CounterRate monotonic_counter_rate() noexcept {
  static const CounterRate rate = kernel_clock_is_the_counter() ? measure_rate() : 0;
  return rate;
}

}  // namespace horolog::wake

#else

horolog::wake::CounterRate horolog::wake::monotonic_counter_rate() noexcept { return 0; }

#endif
