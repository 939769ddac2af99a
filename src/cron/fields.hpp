// The syntax within the fields of a calendar expression: lists, ranges, steps, names, L, W and #.
#pragma once

#include <span>

#include "cron/pattern.hpp"
#include "cron/token.hpp"

namespace horolog::cron {

// Takes five or six words. Throws ParseError for the leftmost fault.
[[nodiscard]] Fields parse_fields(std::span<const Token> words);

[[nodiscard]] bool is_weekday_field(Token word);

}  // namespace horolog::cron
