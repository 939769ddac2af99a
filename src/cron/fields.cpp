#include "cron/fields.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <string>

namespace horolog::cron {
namespace {

struct Domain {
  Field field;
  int min;
  int max;
  const char* valid;
  std::span<const std::string_view> names{};  // the first stands for `min`
  Dialect dialect = Dialect::cron;

  [[nodiscard]] int size() const noexcept { return max - min + 1; }

  [[nodiscard]] Domain in(Dialect other) const noexcept { return {field, min, max, valid, names, other}; }

  [[noreturn]] void refuse(Token token, const std::string& cause) const {
    token.refuse(field, cause + "; use " + valid);
  }
};

// The first three letters of a name will do.
constexpr std::size_t short_name_size = 3;
constexpr std::array<std::string_view, 12> month_names{"JANUARY",   "FEBRUARY", "MARCH",    "APRIL",
                                                       "MAY",       "JUNE",     "JULY",     "AUGUST",
                                                       "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER"};
constexpr std::array<std::string_view, 7> weekday_names{"SUNDAY",   "MONDAY", "TUESDAY", "WEDNESDAY",
                                                        "THURSDAY", "FRIDAY", "SATURDAY"};

constexpr Domain second_values{Field::second, 0, 59, "0-59"};
constexpr Domain minute_values{Field::minute, 0, 59, "0-59"};
constexpr Domain hour_values{Field::hour, 0, 23, "0-23"};
constexpr Domain day_values{Field::day_of_month, 1, 31, "1-31, or a list item such as L, L-3, LW or 15W"};
constexpr Domain month_values{Field::month, 1, 12, "1-12 or JAN-DEC", month_names};
constexpr Domain cron_weekdays{Field::weekday, 0, 7, "0-7 or SUN-SAT, or a list item such as FRIL or FRI#3",
                               weekday_names};
constexpr Domain quartz_weekdays{
    Field::weekday,
    1,
    7,
    "SUN-SAT, or 1-7 from Sunday, since the forms with a year are Quartz's and AWS's",
    weekday_names,
    Dialect::quartz};
constexpr Domain year_values{Field::year, Years::first,
                             Years::last, "* or 1970-2199, since Quartz's and AWS's forms end with the year",
                             {},          Dialect::quartz};
constexpr Domain days_before_last{Field::day_of_month, 1, 30, "L-1 to L-30, with no step and no W"};
constexpr Domain days_with_w{Field::day_of_month, 1, 31, "one day from 1 to 31 before W, as in 15W"};
constexpr Domain week_numbers{Field::weekday, 1, 5, "#1 to #5, with no step"};

const Domain& weekdays_of(Dialect dialect) {
  return dialect == Dialect::cron ? cron_weekdays : quartz_weekdays;
}

int parse_value(Token token, const Domain& domain) {
  if (token.empty()) domain.refuse(token, "a value is missing");
  if (const auto number = token.number()) {
    if (*number < domain.min || *number > domain.max)
      domain.refuse(token, token.quoted() + " is out of range");
    return static_cast<int>(*number);
  }
  for (std::size_t i = 0; i < domain.names.size(); ++i) {
    const std::string_view name = domain.names[i];
    if (token.is(name) || token.is(name.substr(0, short_name_size))) return domain.min + static_cast<int>(i);
  }
  if (token.contains('?'))
    token.refuse(domain.field, "? must be a whole day of month or weekday field; use *");
  if (token.contains('~') || token.is("H") || token.text.starts_with("H(")) {
    domain.refuse(token, "random and hashed values (~ and H) are not supported");
  }
  domain.refuse(token, token.quoted() + " is not a valid value");
}

// A step starts again in each minute, hour or day, so */90 would fire hourly, which nobody means by it.
void check_step_fits(Token token, std::int64_t step, const Domain& domain) {
  const char* const unit = domain.field == Field::second   ? "s"
                           : domain.field == Field::minute ? "m"
                           : domain.field == Field::hour   ? "h"
                                                           : nullptr;
  if (unit == nullptr || step <= domain.size()) return;
  constexpr std::int64_t longest_example = 1'000'000;
  token.refuse(domain.field, "the step " + token.quoted() + " is above " + std::to_string(domain.size()) +
                                 ", and steps do not carry over; use a period, as in @every " +
                                 std::to_string(std::min(step, longest_example)) + unit);
}

int parse_step(Token token, const Domain& domain) {
  const auto step = token.number();
  if (!step || *step == 0) {
    token.refuse(domain.field, (token.empty() ? "the step is missing" : token.quoted() + " is not a step") +
                                   "; use a whole number from 1 up, as in */5");
  }
  check_step_fits(token, *step, domain);
  return static_cast<int>(std::min<std::int64_t>(*step, domain.size()));
}

struct Range {
  int first;
  int last;  // beyond the domain's maximum if the range wraps around
};

Range parse_range(Token range, bool stepped, const Domain& domain) {
  if (range.is("*") || (range.empty() && domain.dialect == Dialect::quartz)) return {domain.min, domain.max};
  if (range.text.starts_with('-')) domain.refuse(range, range.quoted() + " begins with a sign");
  Token rest = range;
  const int first = parse_value(rest.take_until("-"), domain);
  if (!rest.drop_prefix("-")) return {first, stepped ? domain.max : first};

  const int last = parse_value(rest, domain);
  if (first <= last) return {first, last};
  if (domain.field == Field::year) domain.refuse(range, "the range " + range.quoted() + " runs backwards");
  if (domain.dialect == Dialect::quartz) return {first, last + domain.size()};
  if (domain.field == Field::weekday && last == 0) return {first, domain.max};
  range.refuse(domain.field, "the range " + range.quoted() + " runs backwards; to wrap around, use " +
                                 std::to_string(first) + "-" + std::to_string(domain.max) + "," +
                                 std::to_string(domain.min) + "-" + std::to_string(last));
}

// Visits the values of one of *, a, a-b, */s, a-b/s and a/s.
template <class AddValue>
void for_each_value(Token item, const Domain& domain, AddValue add) {
  const Token range_text = item.take_until("/");
  const bool stepped = item.drop_prefix("/");
  const Range range = parse_range(range_text, stepped, domain);
  const int step = stepped ? parse_step(item, domain) : 1;
  for (int value = range.first; value <= range.last; value += step) {
    add(value > domain.max ? value - domain.size() : value);
  }
}

Bits parse_item(Token item, const Domain& domain) {
  Bits values = 0;
  for_each_value(item, domain, [&](int value) { values |= bit(value); });
  return values;
}

template <class AddItem>
void for_each_item(Token list, Field field, AddItem add) {
  do {
    const Token item = list.take_until(",");
    if (item.empty()) item.refuse(field, "a list item is empty; write a list without blanks, as in 1,2,3");
    add(item);
  } while (list.drop_prefix(","));
}

Bits parse_list(Token list, const Domain& domain) {
  Bits values = 0;
  for_each_item(list, domain.field, [&](Token item) { values |= parse_item(item, domain); });
  return values;
}

DaysOfMonth parse_days(Token list, Dialect dialect) {
  DaysOfMonth result;
  for_each_item(list, Field::day_of_month, [&](Token item) {
    if (item.is("L")) {
      result.before_last |= bit(0);
    } else if (item.is("LW")) {
      result.last_workday = true;
    } else if (item.drop_prefix("L-")) {
      result.before_last |= bit(parse_value(item, days_before_last));
    } else if (item.drop_suffix("W")) {
      result.nearest_workday |= bit(parse_value(item, days_with_w));
    } else {
      result.numbered |= parse_item(item, day_values.in(dialect));
    }
  });
  return result;
}

Weekdays parse_weekdays(Token list, Dialect dialect) {
  const Domain& domain = weekdays_of(dialect);
  const auto from_sunday = [&](int value) { return bit((value - domain.min) % 7); };
  const auto one_day = [&](Token day) {
    if (day.empty() || day.text.find_first_of("*-/") != std::string_view::npos) {
      day.refuse(Field::weekday, "L and # need one day before them, as in FRIL or FRI#3");
    }
    return from_sunday(parse_value(day, domain));
  };
  Weekdays result;
  for_each_item(list, Field::weekday, [&](Token item) {
    if (item.contains('#')) {
      const Bits day = one_day(item.take_until("#"));
      item.drop_prefix("#");
      result.nth[static_cast<std::size_t>(parse_value(item, week_numbers) - 1)] |= day;
    } else if (dialect == Dialect::quartz && item.is("L")) {
      result.every |= from_sunday(domain.max);
    } else if (item.drop_suffix("L")) {
      result.last |= one_day(item);
    } else {
      for_each_value(item, domain, [&](int value) { result.every |= from_sunday(value); });
    }
  });
  return result;
}

Years parse_years(Token list) {
  Years years;
  for_each_item(list, Field::year,
                [&](Token item) { for_each_value(item, year_values, [&](int year) { years.add(year); }); });
  return years;
}

Token with_question_mark_as_star(Token word) { return word.is("?") ? Token{"*", word.column} : word; }
// Quartz's /5 is short for */5.
bool begins_with_star(Token word) { return word.text.starts_with('*') || word.text.starts_with('/'); }

int open_ended_step(Token field) {
  field.take_until("/,-");
  if (!field.drop_prefix("/")) return 0;
  return static_cast<int>(std::min<std::int64_t>(field.number().value_or(0), INT_MAX));
}

}  // namespace

Fields parse_fields(const FieldTexts& texts) {
  const Dialect dialect = texts.dialect;
  const Token day = with_question_mark_as_star(texts.day);
  const Token weekday = with_question_mark_as_star(texts.weekday);
  Fields fields;
  if (texts.second) fields.seconds = parse_list(*texts.second, second_values.in(dialect));
  fields.minutes = parse_list(texts.minute, minute_values.in(dialect));
  fields.hours = parse_list(texts.hour, hour_values.in(dialect));
  fields.days = parse_days(day, dialect);
  fields.months = parse_list(texts.month, month_values.in(dialect));
  fields.weekdays = parse_weekdays(weekday, dialect);
  if (texts.year && !texts.year->is("*")) fields.years = parse_years(*texts.year);
  fields.either_day = !begins_with_star(day) && !begins_with_star(weekday);
  fields.fixed_time = !begins_with_star(texts.minute) && !begins_with_star(texts.hour);
  fields.steps = {.second = open_ended_step(texts.second.value_or(Token{})),
                  .minute = open_ended_step(texts.minute),
                  .hour = open_ended_step(texts.hour),
                  .day = open_ended_step(day),
                  .month = open_ended_step(texts.month),
                  .weekday = open_ended_step(weekday)};
  return fields;
}

bool is_weekday_field(Token word, Dialect dialect) {
  try {
    parse_weekdays(with_question_mark_as_star(word), dialect);
    return true;
  } catch (const ParseError&) {
    return false;
  }
}

std::optional<std::string> with_weekday_names(Token field, Dialect dialect) {
  const Domain& domain = weekdays_of(dialect);
  std::string named;
  while (!field.empty()) {
    named += field.take_until(digits).text;
    const Token number = field.take_while(digits);
    if (number.empty() || named.ends_with('/') || named.ends_with('#')) {  // a step or a week is no day
      named += number.text;
      continue;
    }
    const std::int64_t day = number.number().value();
    if (day < domain.min || day > domain.max) return std::nullopt;
    // By name, a range over the whole week from 0 to 7 would be Sunday alone.
    const bool ends_whole_week = day - domain.min == 7 && Token{named}.drop_suffix("SUN-");
    named += weekday_names[static_cast<std::size_t>(ends_whole_week ? 6 : (day - domain.min) % 7)].substr(
        0, short_name_size);
  }
  return named;
}

}  // namespace horolog::cron
