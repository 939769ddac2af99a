// Blocks the calling thread on a scheduler's clock, or on Runtime::global()'s if none is given.
// Timing:  never early, and signals change nothing. On a Sim the thread counts as a sleeper.
// Threads: any. A sleeping thread drives no Loop meanwhile.
// Result:  with a token, false if a stop was requested before the time was up.
#pragma once

#include <stop_token>

#include <horolog/scheduler.hpp>

namespace horolog {

void sleep_for(Scheduler& scheduler, Duration span);
bool sleep_for(Scheduler& scheduler, Duration span, const std::stop_token& stop);
void sleep_until(Scheduler& scheduler, AnyTimePoint time);
bool sleep_until(Scheduler& scheduler, AnyTimePoint time, const std::stop_token& stop);

void sleep_for(Duration span);
bool sleep_for(Duration span, const std::stop_token& stop);
void sleep_until(AnyTimePoint time);
bool sleep_until(AnyTimePoint time, const std::stop_token& stop);

}  // namespace horolog
