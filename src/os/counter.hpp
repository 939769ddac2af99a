// What the system knows of the processor's cycle counter.
#pragma once

#include <horolog/detail/start_clock.hpp>

namespace horolog::os {

// A lower bound on the counter's rate, or zero unless the monotonic clock is made from that counter just now.
// It asks the kernel each time, which takes some microseconds. The first call also measures, for some 40
// more.
[[nodiscard]] detail::CounterRate counter_rate() noexcept;

}  // namespace horolog::os
