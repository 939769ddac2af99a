// Writes a schedule's row. Each reads it, works out the next occurrence, and writes if it has not changed
// since.
#pragma once

#include "durable/core.hpp"

namespace horolog::durable::detail {

// Returns false if the store has a higher revision.
bool define_schedule(Core& core, std::string_view name, const cron::Schedule& schedule,
                     const ScheduleOptions& options);

// Returns false unless it was paused.
bool resume_schedule(Core& core, std::string_view name);

}  // namespace horolog::durable::detail
