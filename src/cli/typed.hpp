// Arguments as people type them, and as scripts with Windows line ends pass them.
#pragma once

#include <string_view>

namespace horolog::cli {

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view padding = " \t\r\n";
  const auto first = text.find_first_not_of(padding);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

}  // namespace horolog::cli
