// A coroutine whose channels are always ready would keep its thread for ever, and starve the timers there. So
// each thread has a budget of awaits that may complete at once, after which one must wait for a later turn.
// Threads: each has its own. A Sim refills it, so that a run does not depend on the runs before.
#pragma once

#include <horolog/detail/export.hpp>

namespace horolog::detail {

inline constexpr unsigned await_budget = 128;

// False if it is used up.
[[nodiscard]] HOROLOG_EXPORT bool spend_await_budget() noexcept;
HOROLOG_EXPORT void refill_await_budget() noexcept;

}  // namespace horolog::detail
