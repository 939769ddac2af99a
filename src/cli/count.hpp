// Reads a count from the command line. CLI11's own conversion would take 010 for octal.
#pragma once

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>

#include "typed.hpp"

namespace horolog::cli {

inline std::size_t parse_count(const std::string& option, const std::string& text) {
  constexpr std::size_t limit = 1'000'000;
  std::size_t count = 0;
  const std::string number(trimmed(text));
  const char* const end = number.data() + number.size();
  if (std::from_chars(number.data(), end, count).ptr == end && count >= 1 && count <= limit) return count;
  throw std::invalid_argument(option + ": \"" + text + "\" is not a count; use 1 to " +
                              std::to_string(limit));
}

}  // namespace horolog::cli
