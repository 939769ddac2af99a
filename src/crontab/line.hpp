// What the parsers of single lines have in common.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <horolog/cron/schedule.hpp>

namespace horolog::crontab {

// Thrown for a line that cannot be used. The lines after it are still read.
class LineError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

using Warnings = std::vector<std::string>;

inline constexpr std::string_view identifier_characters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";

// `zone` is the value of CRON_TZ, and empty for the local one. Throws LineError.
[[nodiscard]] cron::Schedule parse_schedule(const std::string& expression, const std::string& zone);

// For text that a shell will get: warns of what a word processor or a web page has put into it.
void check_typography(std::string_view text, Warnings& warnings);

}  // namespace horolog::crontab
