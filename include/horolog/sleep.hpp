// Blocks the calling thread on a scheduler's clock, or on the monotonic clock if none is given.
// Timing:  never early, and signals change nothing. On a Sim the thread counts as a sleeper.
// Threads: any. A sleeping thread drives no Loop meanwhile.
// Result:  with a token, false if a stop was requested before the time was up.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <horolog/deadline_token.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {

HOROLOG_EXPORT void sleep_for(Scheduler& scheduler, Duration span);
HOROLOG_EXPORT bool sleep_for(Scheduler& scheduler, Duration span, const DeadlineToken& stop);
HOROLOG_EXPORT void sleep_until(Scheduler& scheduler, AnyTimePoint time);
HOROLOG_EXPORT bool sleep_until(Scheduler& scheduler, AnyTimePoint time, const DeadlineToken& stop);

HOROLOG_EXPORT void sleep_for(Duration span);
HOROLOG_EXPORT bool sleep_for(Duration span, const DeadlineToken& stop);
HOROLOG_EXPORT void sleep_until(AnyTimePoint time);
HOROLOG_EXPORT bool sleep_until(AnyTimePoint time, const DeadlineToken& stop);

}  // namespace horolog

#endif
