// A line of the form NAME=value.
#pragma once

#include <optional>
#include <string_view>

#include "crontab/line.hpp"
#include "crontab/table.hpp"

namespace horolog::crontab {

// Nothing if the line is not of that form.
[[nodiscard]] std::optional<Variable> parse_setting(std::string_view line, Warnings& warnings);

}  // namespace horolog::crontab
