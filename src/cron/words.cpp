#include "cron/words.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <vector>

#include "cron/period.hpp"

namespace horolog::cron {
namespace {

using Numbers = std::vector<int>;
using Phrases = std::vector<std::string>;
using Naming = std::function<std::string(int)>;

std::string plain(int number) { return std::to_string(number); }
std::string two_digits(int number) { return (number < 10 ? "0" : "") + plain(number); }

std::string ordinal(int number) {
  constexpr std::array<const char*, 4> endings{"th", "st", "nd", "rd"};
  const int last_digit = number / 10 == 1 ? 0 : number % 10;
  return plain(number) + endings[static_cast<std::size_t>(last_digit < 4 ? last_digit : 0)];
}

std::string month_in_words(int month) {
  constexpr std::array<const char*, 12> names{"January",   "February", "March",    "April",
                                              "May",       "June",     "July",     "August",
                                              "September", "October",  "November", "December"};
  return names[static_cast<std::size_t>(month - 1)];
}

// As "a, b and c".
std::string joined(const Phrases& phrases, const char* conjunction = " and ") {
  std::string text;
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    if (i > 0) text += i + 1 == phrases.size() ? conjunction : ", ";
    text += phrases[i];
  }
  return text;
}

// Three or more in a row become "a to b".
Phrases with_ranges(const Numbers& numbers, const Naming& name) {
  Phrases phrases;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    if (last < first + 2) last = first;
    phrases.push_back(name(numbers[first]) + (last > first ? " to " + name(numbers[last]) : ""));
    first = last + 1;
  }
  return phrases;
}

// The distance between the numbers, if there are several and it is the same throughout; otherwise 0.
int common_step(const Numbers& numbers) {
  if (numbers.size() < 2) return 0;
  const int step = numbers[1] - numbers[0];
  const auto differs = [step](int a, int b) { return b - a != step; };
  return std::ranges::adjacent_find(numbers, differs) == numbers.end() ? step : 0;
}

// The values of one field of the time of day.
struct ClockField {
  Numbers values;
  int size;
  std::string unit;

  [[nodiscard]] bool all() const { return static_cast<int>(values.size()) == size; }
  [[nodiscard]] bool only_zero() const { return values == Numbers{0}; }

  // Whether it starts at zero and keeps one pace, also from its last value to its first.
  [[nodiscard]] bool steady() const {
    return values.front() == 0 && common_step(values) * static_cast<int>(values.size()) == size;
  }

  [[nodiscard]] std::string pace() const {
    const int step = common_step(values);
    return step == 1 ? "every " + unit : "every " + plain(step) + " " + unit + "s";
  }

  [[nodiscard]] std::string listed() const {
    return unit + (values.size() > 1 ? "s " : " ") + joined(with_ranges(values, plain));
  }

  // As the finest field that is named: "every 5 minutes", "at minutes 9 and 39".
  [[nodiscard]] std::string leading() const { return steady() ? pace() : "at " + listed(); }

  // After a finer field: "of every 2nd hour", "of hours 9 to 17".
  [[nodiscard]] std::string following() const {
    if (all()) return " of every " + unit;
    if (steady() && values.size() > 2) return " of every " + ordinal(common_step(values)) + " " + unit;
    return " of " + listed();
  }
};

class TimeOfDay {
 public:
  explicit TimeOfDay(const Fields& fields)
      : seconds_{members(fields.seconds), 60, "second"},
        minutes_{members(fields.minutes), 60, "minute"},
        hours_{members(fields.hours), 24, "hour"} {}

  // Whether there are few enough times to name each.
  [[nodiscard]] bool is_short_list() const {
    constexpr std::size_t longest = 4;
    return seconds_.values.size() * minutes_.values.size() * hours_.values.size() <= longest;
  }

  [[nodiscard]] std::string words() const {
    if (is_short_list()) return "at " + joined(each_time());
    if (const ClockField* paced = paced_field()) {
      if (hours_.all() || paced == &hours_) return paced->pace();
      if (common_step(hours_.values) == 1 || hours_.values.size() == 1) return paced->pace() + span();
      return paced->pace() + " in " + hours_.listed();
    }
    const bool once_an_hour = seconds_.values.size() == 1 && minutes_.values.size() == 1;
    if (once_an_hour && !hours_.all() && common_step(hours_.values) != 0) return hours_.pace() + span();
    if (seconds_.only_zero()) return minutes_.leading() + hours_.following();
    return seconds_.leading() + minutes_.following() +
           (minutes_.steady() && hours_.all() ? "" : hours_.following());
  }

 private:
  // The field whose steady pace tells all that happens within an hour, if there is one.
  [[nodiscard]] const ClockField* paced_field() const {
    if (seconds_.steady() && minutes_.all()) return &seconds_;
    if (seconds_.only_zero() && minutes_.steady()) return &minutes_;
    if (seconds_.only_zero() && minutes_.only_zero() && hours_.steady()) return &hours_;
    return nullptr;
  }

  [[nodiscard]] std::string clock(int hour, int minute, int second) const {
    return two_digits(hour) + ":" + two_digits(minute) +
           (seconds_.only_zero() ? "" : ":" + two_digits(second));
  }

  [[nodiscard]] std::string span() const {
    return " from " + clock(hours_.values.front(), minutes_.values.front(), seconds_.values.front()) +
           " to " + clock(hours_.values.back(), minutes_.values.back(), seconds_.values.back());
  }

  [[nodiscard]] Phrases each_time() const {
    Phrases times;
    for (const int hour : hours_.values) {
      for (const int minute : minutes_.values) {
        for (const int second : seconds_.values) times.push_back(clock(hour, minute, second));
      }
    }
    return times;
  }

  ClockField seconds_;
  ClockField minutes_;
  ClockField hours_;
};

// Each goes between "the" and "of the month".
Phrases dates_of(const DaysOfMonth& days) {
  const Numbers numbered = members(days.numbered);
  const int step = common_step(numbered);
  Phrases phrases = with_ranges(numbered, ordinal);
  if (step > 1 && numbered.size() > 4) {
    phrases = {ordinal(numbered[0]) + ", " + ordinal(numbered[1]) + " and so on up to the " +
               ordinal(numbered.back())};
  }
  for (const int day : members(days.nearest_workday))
    phrases.push_back("weekday nearest the " + ordinal(day));
  for (const int before : members(days.before_last)) {
    phrases.push_back(before == 0 ? "last day" : ordinal(before + 1) + " last day");
  }
  if (days.last_workday) phrases.emplace_back("last weekday");
  return phrases;
}

// The week begins on Monday, so that a weekend stays together, unless that would break a range from Sunday.
Phrases weekly_days_of(const Weekdays& weekdays) {
  const bool sunday_last = has(weekdays.every, 0) && (has(weekdays.every, 6) || !has(weekdays.every, 1));
  return with_ranges(members(sunday_last ? weekdays.every - bit(0) + bit(7) : weekdays.every),
                     weekday_in_words);
}

Phrases monthly_days_of(const Weekdays& weekdays) {
  constexpr std::array<const char*, 5> ranks{"the first ", "the second ", "the third ", "the fourth ",
                                             "the fifth "};
  Phrases phrases;
  for (std::size_t week = 0; week < ranks.size(); ++week) {
    for (const int day : members(weekdays.nth[week])) phrases.push_back(ranks[week] + weekday_in_words(day));
  }
  for (const int day : members(weekdays.last)) phrases.push_back("the last " + weekday_in_words(day));
  if (!phrases.empty()) phrases.back() += " of the month";
  return phrases;
}

std::string weekdays_in_words(const Weekdays& weekdays, const char* conjunction) {
  Phrases phrases = weekly_days_of(weekdays);
  std::ranges::move(monthly_days_of(weekdays), std::back_inserter(phrases));
  return joined(phrases, conjunction);
}

// Empty for every day of the year.
std::string days_in_words(const Fields& fields) {
  const Numbers month_numbers = members(fields.months);
  const std::string months =
      month_numbers.size() == 12 ? "" : joined(with_ranges(month_numbers, month_in_words));
  const std::string in_months = months.empty() ? "" : ", in " + months;
  if (fields.every_day()) return months.empty() ? "" : "every day in " + months;

  const std::string weekdays = weekdays_in_words(fields.weekdays, " and ");
  const bool is_one_range =
      weekdays.find(" to ") != std::string::npos && weekdays.find(" and ") == std::string::npos;
  if (fields.days.all()) return (is_one_range ? "" : "on ") + weekdays + in_months;

  const std::string dates = "on the " + joined(dates_of(fields.days)) + " of ";
  if (fields.weekdays.all()) return dates + (months.empty() ? "the month" : months);
  if (fields.either_day) return dates + "the month and also on " + weekdays + in_months;
  return dates + "the month if that is " + weekdays_in_words(fields.weekdays, " or ") + in_months;
}

std::string years_in_words(const Years& years) {
  Numbers numbers;
  for (auto year = years.first_from(Years::first); year; year = years.first_from(*year + 1)) {
    numbers.push_back(static_cast<int>(*year));
  }
  const int step = common_step(numbers);
  if (step < 2 || numbers.size() <= 4) return "in " + joined(with_ranges(numbers, plain));
  return "every " + plain(step) + " years from " + plain(numbers.front()) + " to " + plain(numbers.back());
}

}  // namespace

std::string weekday_in_words(int weekday) {
  constexpr std::array<const char*, 7> names{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                             "Thursday", "Friday", "Saturday"};
  return names[static_cast<std::size_t>(weekday % 7)];
}

std::string in_words(const Recurrence& recurrence) {
  const auto* fields = std::get_if<Fields>(&recurrence);
  if (fields == nullptr) return "every " + period_in_words(std::get<std::chrono::nanoseconds>(recurrence));

  const TimeOfDay time(*fields);
  std::string text = time.words();
  if (const std::string days = days_in_words(*fields); !days.empty()) {
    text += ", " + days;
  } else if (time.is_short_list()) {
    text += ", every day";
  }
  if (fields->years) text += ", " + years_in_words(*fields->years);
  return text;
}

}  // namespace horolog::cron
