// Loads time zones strictly. cctz alone would open any path it is given, and take UTC for an unknown $TZ.
#pragma once

#include <cctz/time_zone.h>

#include "cron/token.hpp"

namespace horolog::cron {

// Both throw ParseError.
[[nodiscard]] cctz::time_zone load_named_zone(Token name);
[[nodiscard]] cctz::time_zone load_local_zone();

}  // namespace horolog::cron
