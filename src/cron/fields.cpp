#include "cron/fields.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace horolog::cron {
namespace {

struct Domain {
  Field field;
  int min;
  int max;
  const char* valid;
  std::span<const std::string_view> names{};  // the first stands for `min`

  [[noreturn]] void refuse(Token token, const std::string& cause) const {
    token.refuse(field, cause + "; use " + valid);
  }
};

constexpr std::array<std::string_view, 12> month_names{"JAN", "FEB", "MAR", "APR", "MAY", "JUN",
                                                       "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"};
constexpr std::array<std::string_view, 7> weekday_names{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};

constexpr Domain second_values{Field::second, 0, 59, "0-59"};
constexpr Domain minute_values{Field::minute, 0, 59, "0-59"};
constexpr Domain hour_values{Field::hour, 0, 23, "0-23"};
constexpr Domain day_values{Field::day_of_month, 1, 31, "1-31, or a list item such as L, L-3, LW or 15W"};
constexpr Domain month_values{Field::month, 1, 12, "1-12 or JAN-DEC", month_names};
constexpr Domain weekday_values{Field::weekday, 0, 7, "0-7 or SUN-SAT, or a list item such as FRIL or FRI#3",
                                weekday_names};
constexpr Domain days_before_last{Field::day_of_month, 1, 30, "L-1 to L-30, with no step and no W"};
constexpr Domain days_with_w{Field::day_of_month, 1, 31, "one day from 1 to 31 before W, as in 15W"};
constexpr Domain weekdays_with_suffix{
    Field::weekday, 0, 7, "one day of 0-7 or SUN-SAT before L or #, as in FRIL or 5#3", weekday_names};
constexpr Domain week_numbers{Field::weekday, 1, 5, "#1 to #5, with no step"};

int parse_value(Token token, const Domain& domain) {
  if (token.empty()) domain.refuse(token, "a value is missing");
  if (const auto number = token.number()) {
    if (*number < domain.min || *number > domain.max)
      domain.refuse(token, token.quoted() + " is out of range");
    return static_cast<int>(*number);
  }
  for (std::size_t i = 0; i < domain.names.size(); ++i) {
    if (token.is(domain.names[i])) return domain.min + static_cast<int>(i);
  }
  if (token.contains('?'))
    token.refuse(domain.field, "? must be a whole day of month or weekday field; use *");
  if (token.contains('~') || token.is("H") || token.text.starts_with("H(")) {
    domain.refuse(token, "random and hashed values (~ and H) are not supported");
  }
  domain.refuse(token, token.quoted() + " is not a valid value");
}

int parse_step(Token token, const Domain& domain) {
  const auto step = token.number();
  if (!step || *step == 0) {
    token.refuse(domain.field, (token.empty() ? "the step is missing" : token.quoted() + " is not a step") +
                                   "; use a whole number from 1 up, as in */5");
  }
  return static_cast<int>(std::min<std::int64_t>(*step, domain.max + 1));
}

struct Range {
  int first;
  int last;
};

Range parse_range(Token range, bool stepped, const Domain& domain) {
  if (range.is("*")) return {domain.min, domain.max};
  if (range.text.starts_with('-')) domain.refuse(range, range.quoted() + " begins with a sign");
  Token rest = range;
  const int first = parse_value(rest.take_until("-"), domain);
  if (!rest.drop_prefix("-")) return {first, stepped ? domain.max : first};

  const int last = parse_value(rest, domain);
  if (first <= last) return {first, last};
  if (domain.field == Field::weekday && last == 0) return {first, domain.max};
  range.refuse(domain.field, "the range " + range.quoted() + " runs backwards; to wrap around, use " +
                                 std::to_string(first) + "-" + std::to_string(domain.max) + "," +
                                 std::to_string(domain.min) + "-" + std::to_string(last));
}

// One of *, a, a-b, */s, a-b/s and a/s.
Bits parse_item(Token item, const Domain& domain) {
  const Token range_text = item.take_until("/");
  const bool stepped = item.drop_prefix("/");
  const Range range = parse_range(range_text, stepped, domain);
  const int step = stepped ? parse_step(item, domain) : 1;
  Bits values = 0;
  for (int value = range.first; value <= range.last; value += step) values |= bit(value);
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

DaysOfMonth parse_days(Token list) {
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
      result.numbered |= parse_item(item, day_values);
    }
  });
  return result;
}

Bits with_sunday_as_zero(Bits set) { return (set | set >> 7) & (bit(7) - 1); }

Weekdays parse_weekdays(Token list) {
  const auto one_day = [](Token day) {
    return with_sunday_as_zero(bit(parse_value(day, weekdays_with_suffix)));
  };
  Weekdays result;
  for_each_item(list, Field::weekday, [&](Token item) {
    if (item.contains('#')) {
      const Bits day = one_day(item.take_until("#"));
      item.drop_prefix("#");
      result.nth[static_cast<std::size_t>(parse_value(item, week_numbers) - 1)] |= day;
    } else if (item.drop_suffix("L")) {
      result.last |= one_day(item);
    } else {
      result.every |= with_sunday_as_zero(parse_item(item, weekday_values));
    }
  });
  return result;
}

Token with_question_mark_as_star(Token word) { return word.is("?") ? Token{"*", word.column} : word; }
bool begins_with_star(Token word) { return word.text.starts_with('*'); }

}  // namespace

Fields parse_fields(std::span<const Token> words) {
  Fields fields;
  if (words.size() == 6) fields.seconds = parse_list(words.front(), second_values);
  words = words.last(5);
  const Token day = with_question_mark_as_star(words[2]);
  const Token weekday = with_question_mark_as_star(words[4]);
  fields.minutes = parse_list(words[0], minute_values);
  fields.hours = parse_list(words[1], hour_values);
  fields.days = parse_days(day);
  fields.months = parse_list(words[3], month_values);
  fields.weekdays = parse_weekdays(weekday);
  fields.either_day = !begins_with_star(day) && !begins_with_star(weekday);
  fields.fixed_time = !begins_with_star(words[0]) && !begins_with_star(words[1]);
  return fields;
}

bool is_weekday_field(Token word) {
  try {
    parse_weekdays(with_question_mark_as_star(word));
    return true;
  } catch (const ParseError&) {
    return false;
  }
}

}  // namespace horolog::cron
