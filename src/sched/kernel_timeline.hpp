// The timeline of a Loop or a Runtime: one of the kernel's clocks.
#pragma once

#include <memory>

#include <horolog/sched/timeline.hpp>
#include <horolog/wake/mechanism.hpp>

namespace horolog::detail {

[[nodiscard]] std::shared_ptr<Timeline> make_kernel_timeline(ClockId clock);

}  // namespace horolog::detail
