// Finds what is valid in a calendar schedule but seldom meant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cron/pattern.hpp"

namespace horolog::cron {

// One line of printable ASCII for each: what will happen, and what to write instead.
[[nodiscard]] std::vector<std::string> find_slips(const Fields& fields, std::string_view zone);

}  // namespace horolog::cron
