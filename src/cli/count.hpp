// Reads a count from the command line. CLI11's own conversion would take 010 for octal.
#pragma once

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>

#include "typed.hpp"

namespace horolog::cli {

inline std::size_t parse_count(const std::string& option, const std::string& text, std::size_t least = 1,
                               std::size_t limit = 1'000'000) {
  std::size_t count = 0;
  const std::string number(trimmed(text));
  const char* const end = number.data() + number.size();
  const auto [stop, error] = std::from_chars(number.data(), end, count);
  if (error == std::errc() && stop == end && count >= least && count <= limit) return count;
  throw std::invalid_argument(option + ": \"" + text + "\" is not a count; use " + std::to_string(least) +
                              " to " + std::to_string(limit));
}

}  // namespace horolog::cli
