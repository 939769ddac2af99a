#include "cron/period.hpp"

#include <array>
#include <string>

#include <horolog/time/duration.hpp>

namespace horolog::cron {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration size;
  std::string_view word;
};

constexpr std::array<Unit, 7> units{{{"d", 24h, "day"},
                                     {"h", 1h, "hour"},
                                     {"m", 1min, "minute"},
                                     {"s", 1s, "second"},
                                     {"ms", 1ms, "millisecond"},
                                     {"us", 1us, "microsecond"},
                                     {"ns", 1ns, "nanosecond"}}};

[[noreturn]] void refuse(Token token, const std::string& cause) {
  token.refuse(Field::period, cause + "; use numbers with the units d, h, m, s, ms, us or ns, as in 1h30m");
}

Nanos parse_unit(Token name, bool is_first) {
  // After days or hours, as in 1H30M, it can only be minutes.
  if (name.text == "M" && is_first)
    refuse(name, "\"M\" could be months, which are not a unit, or minutes, which are m");
  for (const Unit& unit : units) {
    if (name.is(unit.name)) return unit.size.nanos();
  }
  refuse(name, name.empty() ? "a unit is missing" : name.quoted() + " is not a unit");
}

// In integers and from the last digit to the first, which is exact for any number of digits.
Nanos fraction_of(Nanos unit, Token decimals) {
  Nanos part = 0;
  for (auto digit = decimals.text.rbegin(); digit != decimals.text.rend(); ++digit) {
    part += (*digit - '0') * unit;
    if (part % 10 != 0) {
      decimals.refuse(Field::period, "the fraction is not a whole number of nanoseconds; use fewer digits");
    }
    part /= 10;
  }
  return part;
}

// Cuts a number and its unit off the front.
Nanos take_term(Token& rest, bool is_first) {
  const Token start = rest;
  const Token whole = rest.take_while(digits);
  const Token decimals = rest.drop_prefix(".") ? rest.take_while(digits) : Token{};
  if (whole.empty() && decimals.empty()) {
    refuse(start, start.empty() ? "the period is missing" : start.quoted() + " does not begin with a number");
  }
  const Nanos unit = parse_unit(rest.take_until(".0123456789"), is_first);
  const Nanos count = whole.number().value_or(0);
  return count > never / unit ? never : saturating_add(count * unit, fraction_of(unit, decimals));
}

}  // namespace

std::chrono::nanoseconds parse_period(Token period) {
  Nanos sum = 0;
  Token rest = period;
  do {
    sum = saturating_add(sum, take_term(rest, rest.column == period.column));
  } while (!rest.empty());
  if (sum == 0) period.refuse(Field::period, period.quoted() + " is no time at all; use a period above zero");
  if (sum == never) period.refuse(Field::period, period.quoted() + " is too long; use at most 292 years");
  return std::chrono::nanoseconds(sum);
}

std::string period_in_words(std::chrono::nanoseconds period) {
  std::string words;
  Nanos left = period.count();
  for (const Unit& unit : units) {
    if (unit.size.get() == period) return std::string(unit.word);
    const Nanos count = left / unit.size.nanos();
    left %= unit.size.nanos();
    if (count == 0) continue;
    words.append(words.empty() ? "" : " ").append(std::to_string(count)).append(" ").append(unit.word);
    if (count > 1) words += 's';
  }
  return words;
}

}  // namespace horolog::cron
