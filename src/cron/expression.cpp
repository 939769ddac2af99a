#include "cron/expression.hpp"

#include <array>
#include <span>
#include <string>
#include <vector>

#include <horolog/cron/schedule.hpp>

#include "cron/fields.hpp"
#include "cron/period.hpp"

namespace horolog::cron {
namespace {

using Words = std::span<const Token>;

struct Shorthand {
  std::string_view name;
  std::string_view fields;
};

constexpr std::array<Shorthand, 7> shorthands{{{"@yearly", "0 0 1 1 *"},
                                               {"@annually", "0 0 1 1 *"},
                                               {"@monthly", "0 0 1 * *"},
                                               {"@weekly", "0 0 * * 0"},
                                               {"@daily", "0 0 * * *"},
                                               {"@midnight", "0 0 * * *"},
                                               {"@hourly", "0 * * * *"}}};

const char* const valid_fields =
    "use 5 (minute, hour, day of month, month, weekday), or 6 with the second first";
const char* const omit_command = "if it is the command or comment of a crontab line, leave it out";

// A no-break space or a typographic dash looks right, and would otherwise show as some other fault.
void check_characters(Token line) {
  while (!line.empty()) {
    const Token character = line.take(1);
    const auto byte = static_cast<unsigned char>(character.text.front());
    if (byte == '\n' || byte == '\r') {
      character.refuse(Field::expression, "there is a line break; give one expression, on one line");
    }
    if ((byte < ' ' && byte != '\t') || byte > '~') {
      character.refuse(
          Field::expression,
          "the byte " + character.quoted() + " is not printable ASCII; use plain spaces, hyphens and digits");
    }
  }
}

std::vector<Token> split(Token line) {
  std::vector<Token> words;
  for (line.trim(); !line.empty(); line.trim()) words.push_back(line.take_until(" \t"));
  return words;
}

[[noreturn]] void refuse_trailing(Token word) {
  word.refuse(Field::expression, word.quoted() + " follows a complete schedule; " + omit_command);
}

std::chrono::nanoseconds parse_every(Token name, Words rest) {
  const auto period = parse_period(rest.empty() ? Token{"", name.column + name.text.size()} : rest[0]);
  if (rest.size() == 1) return period;
  if (digits.find(rest[1].text.front()) == std::string_view::npos) refuse_trailing(rest[1]);
  rest[1].refuse(Field::period, "there is a blank within the period; write it as one word, as in 1h30m");
}

Recurrence parse_named(Token name, Words rest) {
  if (name.is("@every")) return parse_every(name, rest);
  for (const Shorthand& shorthand : shorthands) {
    if (!name.is(shorthand.name)) continue;
    if (!rest.empty()) refuse_trailing(rest[0]);
    return Pattern(parse_fields(split({shorthand.fields, name.column})));
  }
  if (name.is("@reboot")) {
    name.refuse(Field::expression, "@reboot has no next time; run the work when the program starts");
  }
  std::string cause = name.quoted() + " is not a known name; use ";
  for (const Shorthand& shorthand : shorthands) cause.append(shorthand.name).append(", ");
  name.refuse(Field::expression, cause + "or @every with a period, as in @every 1h30m");
}

bool could_be_command(Token word) {
  return std::string_view("0123456789*?,").find(word.text.front()) == std::string_view::npos &&
         !is_weekday_field(word);
}

// Five fields and a command would pass for six fields, with faults in all the wrong places.
void check_no_command(Words words) {
  if (words.size() > 5 && could_be_command(words[5])) {
    if (words.size() > 6) refuse_trailing(words[5]);
    words[5].refuse(Field::weekday,
                    words[5].quoted() + " is not a weekday; use 0-7 or SUN-SAT, or " + omit_command);
  }
  if (words.size() > 6 && could_be_command(words[6])) refuse_trailing(words[6]);
}

void check_field_count(Words words, Token end) {
  if (words.size() < 5) {
    const std::string count =
        words.size() == 1 ? "is 1 field" : "are " + std::to_string(words.size()) + " fields";
    end.refuse(Field::expression, "there " + count + "; " + valid_fields);
  }
  if (words.size() <= 6) return;
  for (const Token word : words.first(6)) {
    if (word.text.ends_with(',')) {
      word.refuse(Field::expression,
                  "a blank follows " + word.quoted() + "; write a list without blanks, as in 1,2,3");
    }
  }
  words[6].refuse(Field::expression,
                  words[6].quoted() + " is a seventh field, and there is no year field; " + valid_fields);
}

Recurrence parse_recurrence(Words words, Token end) {
  if (words.empty())
    end.refuse(Field::expression, "the schedule is missing; use one such as 30 2 * * * or @daily");
  if (words[0].text.starts_with('@')) return parse_named(words[0], words.subspan(1));
  if (words[0].contains('=')) {
    words[0].refuse(
        Field::expression,
        words[0].quoted() + " is a setting; the only one allowed is a single leading CRON_TZ= or TZ=");
  }
  check_no_command(words);
  check_field_count(words, end);
  return Pattern(parse_fields(words));
}

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > Schedule::max_expression_size) {
    throw ParseError(Field::expression, Schedule::max_expression_size + 1,
                     "it is " + std::to_string(text.size()) + " bytes long; use at most " +
                         std::to_string(Schedule::max_expression_size));
  }
  Token line{text, 1};
  line.trim();
  check_characters(line);

  std::optional<Token> zone;
  if (line.drop_prefix("CRON_TZ=") || line.drop_prefix("TZ=")) zone = line.take_until(" \t");
  return {zone, parse_recurrence(split(line), {"", line.column + line.text.size()})};
}

}  // namespace horolog::cron
