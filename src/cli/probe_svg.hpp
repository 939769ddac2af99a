// A survey as a picture.
#pragma once

#include <string>

#include "probe_survey.hpp"

namespace horolog::cli {

// A whole SVG document.
[[nodiscard]] std::string draw_svg(const Survey& survey);

}  // namespace horolog::cli
