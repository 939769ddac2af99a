#include "cron/expression.hpp"

#include <array>
#include <string>
#include <vector>

#include <horolog/cron/schedule.hpp>

#include "cron/forms.hpp"
#include "cron/period.hpp"

namespace horolog::cron {
namespace {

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
    return parse_calendar({shorthand.fields, name.column});
  }
  if (name.is("@reboot")) {
    name.refuse(Field::expression, "@reboot has no next time; run the work when the program starts");
  }
  std::string cause = name.quoted() + " is not a known name; use ";
  for (const Shorthand& shorthand : shorthands) cause.append(shorthand.name).append(", ");
  name.refuse(Field::expression, cause + "or @every with a period, as in @every 1h30m");
}

Recurrence parse_recurrence(Token text) {
  const std::vector<Token> words = text.words();
  if (words.empty()) {
    text.refuse(Field::expression, "the schedule is missing; use one such as 30 2 * * * or @daily");
  }
  if (words[0].text.starts_with('@')) return parse_named(words[0], Words(words).subspan(1));
  return parse_calendar(text);
}

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > Schedule::max_expression_size) {
    throw ParseError(Field::expression, Schedule::max_expression_size + 1,
                     "it is " + std::to_string(text.size()) + " bytes long; use at most " +
                         std::to_string(Schedule::max_expression_size));
  }
  Token line{text, 1};
  line.drop_prefix("\xEF\xBB\xBF");  // the byte order mark with which Windows editors begin a file
  line.trim();
  check_characters(line);

  std::optional<Token> zone;
  if (line.drop_prefix("CRON_TZ=") || line.drop_prefix("TZ=")) zone = line.take_until(" \t");
  return {zone, parse_recurrence(line)};
}

}  // namespace horolog::cron
