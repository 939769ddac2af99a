#include "cron/slips.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "cron/token.hpp"
#include "cron/words.hpp"

namespace horolog::cron {
namespace {

using Slip = std::optional<std::string>;

constexpr Bits all_sixty = bit(60) - 1;
constexpr Bits all_hours = bit(24) - 1;

// A star before a range, as in "* 9-17", is how one asks for a busy stretch. Before lone values it is a slip.
bool stand_alone(Bits values) { return (values & (values >> 1U)) == 0; }

Slip star_for_second(const Fields& fields) {
  if (fields.seconds != all_sixty || !stand_alone(fields.minutes)) return std::nullopt;
  return "the second is *, so it runs 60 times in each minute that it names; for one run, use 0 as the "
         "second";
}

Slip star_for_minute(const Fields& fields) {
  if (fields.minutes != all_sixty) return std::nullopt;
  if (stand_alone(fields.hours)) {
    return "the minute is *, so it runs 60 times in each hour that it names; for one run, use 0 as the "
           "minute";
  }
  const bool on_lone_days =
      fields.days.all() ? stand_alone(fields.weekdays.every) : stand_alone(fields.days.numbered);
  if (fields.hours != all_hours || !on_lone_days) return std::nullopt;
  return "the minute and the hour are *, so it runs in all 1440 minutes of each day that it names; for one "
         "run, "
         "use 0 for both";
}

std::string counted(int count, const std::string& unit) {
  return std::to_string(count) + " " + unit + (count == 1 ? "" : "s");
}

struct Cycle {
  int length;
  const char* unit;
  const char* within;
  const char* symbol;  // of the unit in @every, if it has one
};

Slip uneven_step(int step, Bits values, Cycle cycle) {
  if (step < 2 || cycle.length % step == 0) return std::nullopt;
  const int last_gap = cycle.length - (63 - std::countl_zero(values) - std::countr_zero(values));
  std::string text =
      "a step of " + counted(step, cycle.unit) + " starts again in each " + cycle.within + ", so ";
  text += last_gap == cycle.length ? std::string("it matches once in each")
                                   : "it is uneven: one gap is " + counted(last_gap, cycle.unit);
  if (cycle.symbol == nullptr) return text;
  return text + "; for an even pace, use @every " + std::to_string(step) + cycle.symbol;
}

Slip uneven_days(const Fields& fields) {
  const int step = fields.steps.day;
  if (step < 2 || !fields.weekdays.all()) return std::nullopt;
  return "a step of " + counted(step, "day") +
         " starts again in each month, so it is uneven; for an even pace, " + "use @every " +
         std::to_string(step) + "d";
}

// The day field of someone who hopes for "the nth Monday": one of the month's first four weeks.
std::optional<int> week_of_month(const DaysOfMonth& days) {
  for (int week = 0; week < 4; ++week) {
    if (days.numbered == (bit(7) - 1) << (1 + 7 * week)) return week + 1;
  }
  return std::nullopt;
}

Slip either_day(const Fields& fields) {
  if (!fields.either_day || (fields.days.all() && fields.weekdays.all())) return std::nullopt;
  const std::string text = "with both a day of the month and a weekday, either one is enough";
  if (fields.every_day()) return text + ", so it runs every day; use * for the field that names them all";
  const auto week = week_of_month(fields.days);
  if (!week || !std::has_single_bit(fields.weekdays.every)) return text + ", so it runs on the days of each";
  const std::string weekday = weekday_in_words(std::countr_zero(fields.weekdays.every));
  std::string symbol = weekday.substr(0, 3);
  std::ranges::transform(symbol, symbol.begin(),
                         [](char c) { return c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c; });
  return text + ", so it runs on those 7 days and on every " + weekday + "; for the one " + weekday +
         " among them, use * as the day and " + symbol + "#" + std::to_string(*week) + " as the weekday";
}

Slip missing_date(const Fields& fields) {
  if (!Pattern(fields).first_from(absl::CivilSecond(Years::first)))
    return "no such date exists, so it never runs";
  if (!fields.days.only_numbered() || !fields.weekdays.all() || fields.either_day) return std::nullopt;
  constexpr Bits months_of_30_days = bit(4) | bit(6) | bit(9) | bit(11);
  const int first = std::countr_zero(fields.days.numbered);
  const Bits too_short = first == 31 ? months_of_30_days | bit(2) : first > 28 ? bit(2) : 0;
  // Whoever names 29 February alone knows that it is rare.
  if ((fields.months & too_short) == 0 || fields.months == bit(2)) return std::nullopt;
  return "it does not run in a month that has no day " + std::to_string(first) +
         "; for the last day of each, use L";
}

Slip misleading_zone(std::string_view zone) {
  const auto without_summer_time = [&](const char* place) {
    return "the zone " + std::string(zone) +
           " has no summer time; for clocks that change, use a place, such as " + place;
  };
  if (zone == "EST" || zone == "EST5") return without_summer_time("America/New_York");
  if (zone == "CST6") return without_summer_time("America/Chicago");
  if (zone == "MST" || zone == "MST7") return without_summer_time("America/Denver");
  if (zone == "PST8") return without_summer_time("America/Los_Angeles");
  if (zone == "CET-1") return without_summer_time("Europe/Berlin");

  Token hours{zone};
  if (!hours.drop_prefix("Etc/GMT")) return std::nullopt;
  const bool plus = hours.take(1).is("+");
  if (hours.number().value_or(0) == 0) return std::nullopt;
  return "the sign in " + quote(zone) + " is the reverse of the usual one: its clocks are " +
         (plus ? "behind" : "ahead of") + " UTC";
}

}  // namespace

std::vector<std::string> find_slips(const Fields& fields, std::string_view zone) {
  const Steps& steps = fields.steps;
  std::vector<std::string> found;
  for (const Slip& slip :
       {star_for_second(fields), star_for_minute(fields),
        uneven_step(steps.second, fields.seconds, {60, "second", "minute", "s"}),
        uneven_step(steps.minute, fields.minutes, {60, "minute", "hour", "m"}),
        uneven_step(steps.hour, fields.hours, {24, "hour", "day", "h"}), uneven_days(fields),
        uneven_step(steps.month, fields.months, {12, "month", "year", nullptr}),
        uneven_step(steps.weekday, fields.weekdays.every, {7, "day", "week", "d"}), either_day(fields),
        missing_date(fields), misleading_zone(zone)}) {
    if (slip) found.push_back(*slip);
  }
  return found;
}

}  // namespace horolog::cron
