// Says in English what an expression means. It works from the values, so equal schedules read alike.
#pragma once

#include <string>

#include "cron/expression.hpp"

namespace horolog::cron {

[[nodiscard]] std::string in_words(const Recurrence& recurrence);

// As "Monday". Sunday is 0 and 7.
[[nodiscard]] std::string weekday_in_words(int weekday);

}  // namespace horolog::cron
