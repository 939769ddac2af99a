// A time zone that is spelled out as POSIX has it for the TZ variable: JST-9, or CET-1CEST,M3.5.0,M10.5.0/3.
// Abseil reads such a rule only from the end of a zone file.
#pragma once

#include <absl/time/time.h>

#include <chrono>
#include <optional>

#include "cron/token.hpp"

namespace horolog::cron {

// The local date and time at which the clocks change each year.
struct YearlyChange {
  enum class Form {
    weekday_of_month,      // Mm.w.d, where week 5 is the last
    day_without_leap_day,  // Jn, from 1
    day_of_year,           // n, from 0
  };

  [[nodiscard]] absl::CivilSecond in(absl::civil_year_t year) const noexcept;

  Form form = Form::day_of_year;
  int month = 0;
  int week = 0;
  int day = 0;
  std::chrono::seconds time{};  // may be negative, or more than a day
};

class PosixRule {
 public:
  // UTC.
  PosixRule() = default;

  // Nothing if the text does not begin as a rule does, with a name and an offset. Throws ParseError for a
  // fault after that.
  [[nodiscard]] static std::optional<PosixRule> parse(Token text);

  // East of Greenwich is positive here, although the text of a rule counts westwards.
  [[nodiscard]] std::chrono::seconds offset_at(absl::Time time) const noexcept;
  [[nodiscard]] absl::TimeZone::TimeInfo lookup(absl::CivilSecond local) const noexcept;

 private:
  struct Summer {
    std::chrono::seconds offset;
    YearlyChange start;
    YearlyChange end;
  };

  struct Change {
    absl::Time time;
    std::chrono::seconds offset;  // from then on
  };

  // These require a summer.
  [[nodiscard]] absl::Time summer_start(absl::civil_year_t year) const noexcept;
  [[nodiscard]] absl::Time summer_end(absl::civil_year_t year) const noexcept;
  [[nodiscard]] Change latest_change(absl::Time time) const noexcept;
  void check_seasons(Token text);

  std::chrono::seconds standard_{};
  std::optional<Summer> summer_;
};

}  // namespace horolog::cron
