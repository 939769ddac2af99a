// Why an expression or a time zone was refused.
// Text:    what() is one line of printable ASCII: the field, the column, the cause and what would be valid.
// Threads: a plain value, which does not refer to the expression.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <cstddef>
#include <stdexcept>
#include <string_view>

#include <horolog/detail/export.hpp>

namespace horolog::cron {

enum class Field {
  expression,  // the whole of it: its length, its characters, its number of fields, an @ name
  second,
  minute,
  hour,
  day_of_month,
  month,
  weekday,
  period,  // of @every
  zone,
  year,  // of Quartz's and AWS's forms
};

class HOROLOG_EXPORT ParseError : public std::invalid_argument {
 public:
  ParseError(Field field, std::size_t column, std::string_view cause);

  [[nodiscard]] Field field() const noexcept { return field_; }
  // Counts the expression's bytes from 1. It is 0 for a zone that was not named in the expression.
  [[nodiscard]] std::size_t column() const noexcept { return column_; }

 private:
  Field field_;
  std::size_t column_;
};

}  // namespace horolog::cron

#endif
