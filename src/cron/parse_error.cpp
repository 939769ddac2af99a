#include <horolog/cron/parse_error.hpp>

#include <string>

namespace horolog::cron {
namespace {

const char* name_of(Field field) {
  switch (field) {
    case Field::expression: break;
    case Field::second: return "second field";
    case Field::minute: return "minute field";
    case Field::hour: return "hour field";
    case Field::day_of_month: return "day of month field";
    case Field::month: return "month field";
    case Field::weekday: return "weekday field";
    case Field::year: return "year field";
    case Field::period: return "@every period";
    case Field::zone: return "time zone";
  }
  return "cron expression";
}

std::string describe(Field field, std::size_t column, std::string_view cause) {
  std::string text = name_of(field);
  if (column != 0) text += ", column " + std::to_string(column);
  return text.append(": ").append(cause);
}

}  // namespace

ParseError::ParseError(Field field, std::size_t column, std::string_view cause)
    : std::invalid_argument(describe(field, column, cause)), field_(field), column_(column) {}

}  // namespace horolog::cron
