// A survey as JSON.
#pragma once

#include <string>

#include "probe_survey.hpp"

namespace horolog::cli {

[[nodiscard]] std::string format_json(const Survey& survey);

}  // namespace horolog::cli
