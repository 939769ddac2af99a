// A survey in words and as a table.
#pragma once

#include <string>

#include "probe_survey.hpp"

namespace horolog::cli {

// In the unit that suits it, as --delay takes it: "150us", "1.5ms".
[[nodiscard]] std::string format_span(Micros span);

// The number of microseconds, with decimals only where they matter.
[[nodiscard]] std::string format_lateness(Micros lateness);

[[nodiscard]] std::string format_share(double share);

// What was measured, in one line.
[[nodiscard]] std::string format_title(const Survey& survey);

[[nodiscard]] std::string format_table(const Survey& survey);

}  // namespace horolog::cli
