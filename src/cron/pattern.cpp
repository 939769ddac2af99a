#include "cron/pattern.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

namespace horolog::cron {
namespace {

constexpr int sunday = 0;
constexpr int saturday = 6;

Bits at_least(Bits set, int n) noexcept { return set & ~(bit(n) - 1); }
int lowest(Bits set) noexcept { return std::countr_zero(set); }

struct MonthShape {
  int length;
  int first_weekday;

  [[nodiscard]] int weekday_of(int day) const noexcept { return (first_weekday + day - 1) % 7; }

  [[nodiscard]] int workday_nearest(int day) const noexcept {
    if (weekday_of(day) == saturday) return day == 1 ? 3 : day - 1;
    if (weekday_of(day) == sunday) return day == length ? day - 2 : day + 1;
    return day;
  }
};

Bits matching_days(const DaysOfMonth& field, MonthShape month) noexcept {
  Bits days = field.last_workday ? bit(month.workday_nearest(month.length)) : 0;
  for (int day = 1; day <= month.length; ++day) {
    if (has(field.numbered, day) || has(field.before_last, month.length - day)) days |= bit(day);
    if (has(field.nearest_workday, day)) days |= bit(month.workday_nearest(day));
  }
  return days;
}

Bits matching_days(const Weekdays& field, MonthShape month) noexcept {
  Bits days = 0;
  for (int day = 1; day <= month.length; ++day) {
    const Bits nth = field.nth[static_cast<std::size_t>((day - 1) / 7)];
    const Bits last = day + 7 > month.length ? field.last : 0;
    if (has(field.every | nth | last, month.weekday_of(day))) days |= bit(day);
  }
  return days;
}

int length_of(absl::CivilMonth month) noexcept {
  const auto last = std::chrono::year(static_cast<int>(month.year())) / month.month() / std::chrono::last;
  return static_cast<int>(static_cast<unsigned>(last.day()));
}

unsigned first_weekday_of(absl::CivilMonth month) noexcept {
  const std::chrono::sys_days first = std::chrono::year(static_cast<int>(month.year())) / month.month() / 1;
  return std::chrono::weekday(first).c_encoding();
}

}  // namespace

std::vector<int> members(Bits set) {
  std::vector<int> numbers;
  for (; set != 0; set &= set - 1) numbers.push_back(lowest(set));
  return numbers;
}

std::optional<absl::civil_year_t> Years::first_from(absl::civil_year_t year) const noexcept {
  for (year = std::max<absl::civil_year_t>(year, first); year <= last; ++year) {
    if (years_[static_cast<std::size_t>(year - first)]) return year;
  }
  return std::nullopt;
}

Pattern::Pattern(const Fields& fields) noexcept
    : seconds_(fields.seconds),
      minutes_(fields.minutes),
      hours_(fields.hours),
      years_(fields.years),
      fixed_time_(fields.fixed_time) {
  // By length: February twice, then the months of 30 and of 31 days.
  constexpr std::array months_of_length{bit(2), bit(2), bit(4) | bit(6) | bit(9) | bit(11),
                                        bit(1) | bit(3) | bit(5) | bit(7) | bit(8) | bit(10) | bit(12)};
  for (std::size_t extra = 0; extra < days_.size(); ++extra) {
    for (std::size_t weekday = 0; weekday < days_[extra].size(); ++weekday) {
      const MonthShape month{shortest_month + static_cast<int>(extra), static_cast<int>(weekday)};
      const Bits by_date = matching_days(fields.days, month);
      const Bits by_weekday = matching_days(fields.weekdays, month);
      const Bits days = fields.either_day ? by_date | by_weekday : by_date & by_weekday;
      days_[extra][weekday] = static_cast<std::uint32_t>(days);
      if (days != 0) months_ |= fields.months & months_of_length[extra];
    }
  }
}

std::optional<absl::CivilSecond> Pattern::first_from(absl::CivilSecond from) const noexcept {
  if (months_ == 0) return std::nullopt;
  absl::CivilSecond match = first_in_any_year(from);
  while (years_) {
    const auto year = years_->first_from(match.year());
    if (!year) return std::nullopt;
    if (*year == match.year()) break;
    match = first_in_any_year(absl::CivilSecond(*year));
  }
  return match;
}

absl::CivilSecond Pattern::first_in_any_year(absl::CivilSecond from) const noexcept {
  const absl::CivilMonth month(from);
  if (has(days_in(month), from.day())) {
    if (const auto today = rest_of_day(from)) return *today;
  }
  return *rest_of_day(first_day_from(month, from.day() + 1));
}

Bits Pattern::days_in(absl::CivilMonth month) const noexcept {
  if (!has(months_, month.month())) return 0;
  return days_[static_cast<std::size_t>(length_of(month) - shortest_month)][first_weekday_of(month)];
}

// This ends within 40 years: by then each month has begun on every weekday, with each of its lengths.
absl::CivilDay Pattern::first_day_from(absl::CivilMonth month, int day) const noexcept {
  Bits days = at_least(days_in(month), day);
  while (days == 0) {
    const Bits later = at_least(months_, month.month() + 1);
    month = later != 0 ? absl::CivilMonth(month.year(), lowest(later))
                       : absl::CivilMonth(month.year() + 1, lowest(months_));
    days = days_in(month);
  }
  return absl::CivilDay(month.year(), month.month(), lowest(days));
}

std::optional<absl::CivilSecond> Pattern::rest_of_day(absl::CivilSecond from) const noexcept {
  const auto at = [from](int hour, int minute, int second) {
    return absl::CivilSecond(from.year(), from.month(), from.day(), hour, minute, second);
  };
  if (has(hours_, from.hour())) {
    const Bits seconds = has(minutes_, from.minute()) ? at_least(seconds_, from.second()) : 0;
    if (seconds != 0) return at(from.hour(), from.minute(), lowest(seconds));
    const Bits minutes = at_least(minutes_, from.minute() + 1);
    if (minutes != 0) return at(from.hour(), lowest(minutes), lowest(seconds_));
  }
  const Bits hours = at_least(hours_, from.hour() + 1);
  if (hours == 0) return std::nullopt;
  return at(lowest(hours), lowest(minutes_), lowest(seconds_));
}

}  // namespace horolog::cron
