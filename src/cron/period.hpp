// The period of @every, such as 1h30m or 1.5s.
#pragma once

#include <chrono>

#include "cron/token.hpp"

namespace horolog::cron {

// Exact and positive. Throws ParseError.
[[nodiscard]] std::chrono::nanoseconds parse_period(Token period);

}  // namespace horolog::cron
