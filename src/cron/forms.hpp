// Tells from the words of a calendar expression whose form it is in, and so which word is which field.
//
//   cron     [second] minute hour day month weekday
//   Quartz    second  minute hour day month weekday year
//   AWS               minute hour day month weekday year    with ? as the day or the weekday, or in cron(...)
#pragma once

#include "cron/pattern.hpp"
#include "cron/token.hpp"

namespace horolog::cron {

// The text must not be blank. Throws ParseError, which names the form if it is one that is not read here.
[[nodiscard]] Fields parse_calendar(Token text);

// For a word that comes after the last one of a schedule.
[[noreturn]] void refuse_trailing(Token word);

}  // namespace horolog::cron
