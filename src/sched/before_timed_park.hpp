// The counterpart of wake::BeforePark, for a wait that has a deadline on one of the kernel's clocks.
#pragma once

#include <horolog/sched/timeline.hpp>
#include <horolog/wake/parker.hpp>

namespace horolog::detail {

// It is null for a thread that has made no Sim, and is no Sim's Thread.
using BeforeTimedPark = void (*)(wake::Parker& parker, const Timeline& real_clock, Nanos deadline);
[[nodiscard]] BeforeTimedPark& before_timed_park_of_this_thread() noexcept;

}  // namespace horolog::detail
