// The period of @every, such as 1h30m or 1.5s.
#pragma once

#include <chrono>
#include <string>

#include "cron/token.hpp"

namespace horolog::cron {

// Exact and positive. Throws ParseError.
[[nodiscard]] std::chrono::nanoseconds parse_period(Token period);

// As "1 hour 30 minutes", or "hour" for exactly one.
[[nodiscard]] std::string period_in_words(std::chrono::nanoseconds period);

}  // namespace horolog::cron
