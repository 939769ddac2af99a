// The zone that the machine is set to. Each system has its own way of saying which.
#pragma once

#include "cron/zone.hpp"

namespace horolog::cron {

// Throws ParseError.
[[nodiscard]] Zone load_system_zone();

}  // namespace horolog::cron
