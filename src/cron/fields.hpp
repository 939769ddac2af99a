// The syntax within the fields of a calendar expression: lists, ranges, steps, names, L, W and #.
#pragma once

#include <optional>
#include <string>

#include "cron/pattern.hpp"
#include "cron/token.hpp"

namespace horolog::cron {

enum class Dialect {
  cron,
  // Also AWS's. Weekdays run from 1, Sunday, to 7, for which L also stands. A range may wrap around, and a
  // step needs no star before it.
  quartz,
};

struct FieldTexts {
  Dialect dialect = Dialect::cron;
  std::optional<Token> second{};
  Token minute, hour, day, month, weekday;
  std::optional<Token> year{};
};

// Throws ParseError for the leftmost fault.
[[nodiscard]] Fields parse_fields(const FieldTexts& texts);

[[nodiscard]] bool is_weekday_field(Token word, Dialect dialect);

// A weekday field with names in place of its numbered days, as FRIL for cron's 5L. Nothing if the dialect has
// no day for one of the numbers.
[[nodiscard]] std::optional<std::string> with_weekday_names(Token field, Dialect dialect);

}  // namespace horolog::cron
