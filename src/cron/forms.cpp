#include "cron/forms.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "cron/fields.hpp"

namespace horolog::cron {
namespace {

const char* const valid_fields =
    "use 5 (minute, hour, day of month, month, weekday), 6 with the second first, or Quartz's 7";
const char* const omit_command = "if it is the command or comment of a crontab line, leave it out";

// Such as "Mon..Fri 09:00", "*-*-01" or "daily". No cron field has a colon, a dot or a star before a hyphen.
bool could_be_systemd(Token word) {
  constexpr std::array<std::string_view, 9> names{"minutely",  "hourly",       "daily",  "weekly",  "monthly",
                                                  "quarterly", "semiannually", "yearly", "annually"};
  const bool is_date = std::ranges::count(word.text, '-') == 2 && !word.contains(',');
  return is_date || word.contains(':') || word.text.find("..") != std::string_view::npos ||
         word.text.starts_with("*-") || std::ranges::any_of(names, [&](auto name) { return word.is(name); });
}

void check_not_another_form(Words words) {
  Token first = words[0];
  if (first.drop_prefix("OnCalendar") || (words.size() < 5 && std::ranges::any_of(words, could_be_systemd))) {
    words[0].refuse(
        Field::expression,
        "this looks like a systemd calendar expression; use cron's fields, as in 30 2 * * MON-FRI, "
        "or a name such as @daily");
  }
  if (first.drop_prefix("rate(")) {
    words[0].refuse(Field::expression, "this is an AWS rate expression; use @every, as in @every 5m");
  }
  if (first.text.starts_with('"') || first.text.starts_with('\'')) {
    first.refuse(Field::expression, "it begins with a quotation mark; leave the quotes out");
  }
  if (first.contains('=')) {
    first.refuse(Field::expression,
                 first.quoted() + " is a setting; the only one allowed is a single leading CRON_TZ= or TZ=");
  }
}

bool could_be_command(Token word) {
  return std::string_view("0123456789*?,").find(word.text.front()) == std::string_view::npos &&
         !is_weekday_field(word, Dialect::cron) && !is_weekday_field(word, Dialect::quartz);
}

// Five fields and a command would pass for six fields, with faults in all the wrong places.
void check_no_command(Words words) {
  // A fourth word of ? rules that out, since it cannot be a month.
  if (words.size() > 5 && !words[3].is("?") && could_be_command(words[5])) {
    if (words.size() > 6) refuse_trailing(words[5]);
    words[5].refuse(Field::weekday,
                    words[5].quoted() + " is not a weekday; use 0-7 or SUN-SAT, or " + omit_command);
  }
  for (std::size_t i = 6; i < words.size(); ++i) {
    if (could_be_command(words[i])) refuse_trailing(words[i]);
  }
}

// Each blank within a list adds a word, and so would make the expression pass for another form.
void check_lists_are_whole(Words words) {
  for (const Token word : words) {
    if (word.text.ends_with(',')) {
      word.refuse(Field::expression,
                  "a blank follows " + word.quoted() + "; write a list without blanks, as in 1,2,3");
    }
  }
}

std::string describe_count(Words words) {
  return words.size() == 1 ? "there is 1 field" : "there are " + std::to_string(words.size()) + " fields";
}

FieldTexts texts_from_minute(Words words, Dialect dialect) {
  FieldTexts texts{dialect, std::nullopt, words[0], words[1], words[2], words[3], words[4]};
  if (dialect == Dialect::quartz) texts.year = words[5];
  return texts;
}

// Quartz and AWS refuse two restricted day fields, so there is no telling whether one or both must match.
Fields parse_with_year(const FieldTexts& texts) {
  const Fields fields = parse_fields(texts);
  const auto is_free = [](Token day) { return day.is("?") || day.is("*"); };
  if (!is_free(texts.day) && !is_free(texts.weekday)) {
    texts.weekday.refuse(Field::weekday,
                         "the forms with a year take a day of month or a weekday, not both; use ? for one");
  }
  return fields;
}

Fields parse_wrapped_aws(Token inside, Token end) {
  if (!inside.drop_suffix(")")) end.refuse(Field::expression, "cron( must be closed by a ) at the very end");
  const std::vector<Token> words = inside.words();
  if (words.size() != 6) {
    inside.refuse(
        Field::expression,
        describe_count(words) + "; AWS's cron(...) has 6: minute, hour, day of month, month, weekday, year");
  }
  return parse_with_year(texts_from_minute(words, Dialect::quartz));
}

// Quartz and Spring both write six fields with ? for the day of month, and number the weekdays differently.
void check_weekday_is_named(Token weekday) {
  if (!is_weekday_field(weekday, Dialect::cron) && !is_weekday_field(weekday, Dialect::quartz)) return;
  const auto in_cron = with_weekday_names(weekday, Dialect::cron);
  const auto in_quartz = with_weekday_names(weekday, Dialect::quartz);
  if (!in_cron || in_cron == in_quartz) return;
  weekday.refuse(
      Field::weekday,
      weekday.quoted() + " is ambiguous after ?; use " + quote(*in_cron) + " if it is from Spring or cron, " +
          (in_quartz ? "or " + quote(*in_quartz) + " if it is from Quartz" : "since Quartz has no day 0"));
}

// Read with the second first, these slips would be blamed on a field that is right.
void check_is_not_minute_first(Words six) {
  check_lists_are_whole(six.subspan(3, 2));
  const bool names_weekday =
      letters.find(six[4].text.front()) != std::string_view::npos && is_weekday_field(six[4], Dialect::cron);
  if (names_weekday || six[5].number().value_or(0) >= Years::first) {
    six[5].refuse(Field::expression,
                  "six fields begin with the second and end with the weekday; for AWS's form, "
                  "which ends with the year, use ? for one of the two day fields");
  }
}

Fields parse_second_first(Words words) {
  const bool has_year = words.size() == 7;
  if (!has_year) check_is_not_minute_first(words);
  FieldTexts texts = texts_from_minute(words.subspan(1), has_year ? Dialect::quartz : Dialect::cron);
  texts.second = words[0];
  if (has_year) return parse_with_year(texts);
  if (texts.day.is("?")) check_weekday_is_named(texts.weekday);
  return parse_fields(texts);
}

}  // namespace

Fields parse_calendar(Token text) {
  text.trim();
  const Token end{"", text.column + text.text.size()};
  if (Token inside = text; inside.drop_prefix("cron")) {
    inside.trim();
    if (inside.drop_prefix("(")) return parse_wrapped_aws(inside, end);
  }

  const std::vector<Token> words = text.words();
  check_not_another_form(words);
  check_no_command(words);
  if (words.size() > 6) check_lists_are_whole(Words(words).first(words.size() - 1));
  if (words.size() < 5 || words.size() > 7) {
    (words.size() < 5 ? end : words[7])
        .refuse(Field::expression, describe_count(words) + "; " + valid_fields);
  }
  if (words.size() == 5) return parse_fields(texts_from_minute(words, Dialect::cron));
  // With the second first, these two would be the hour and the month, where no ? is allowed.
  if (words.size() == 6 && (words[2].is("?") || words[4].is("?"))) {
    return parse_with_year(texts_from_minute(words, Dialect::quartz));
  }
  return parse_second_first(words);
}

void refuse_trailing(Token word) {
  word.refuse(Field::expression, word.quoted() + " follows a complete schedule; " + omit_command);
}

}  // namespace horolog::cron
