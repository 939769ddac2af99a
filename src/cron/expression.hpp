// The outline of an expression: its length, its characters, its zone prefix and its @ names.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <variant>

#include "cron/pattern.hpp"
#include "cron/token.hpp"

namespace horolog::cron {

using Recurrence = std::variant<Fields, std::chrono::nanoseconds>;

struct Expression {
  std::optional<Token> zone;  // refers to the text
  Recurrence recurrence;
};

// Throws ParseError.
[[nodiscard]] Expression parse_expression(std::string_view text);

}  // namespace horolog::cron
