#include "cron/posix_rule.hpp"

#include <algorithm>
#include <string>

namespace horolog::cron {
namespace {

using std::chrono::seconds;

constexpr absl::CivilSecond unix_epoch(1970, 1, 1, 0, 0, 0);

absl::Time instant_of(absl::CivilSecond local, seconds offset) noexcept {
  return absl::FromUnixSeconds(local - unix_epoch - offset.count());
}

// Each take_ function cuts its part off the front of a rule, and gives nothing or false if it is malformed.

bool take_abbreviation(Token& rest) {
  constexpr std::size_t shortest = 3;
  if (!rest.drop_prefix("<")) return rest.take_while(letters).text.size() >= shortest;
  return rest.take_while(std::string(letters).append(digits).append("+-")).text.size() >= shortest &&
         rest.drop_prefix(">");
}

std::optional<int> take_number(Token& rest, int min, int max) {
  const auto number = rest.take_while(digits).number();
  return number && *number >= min && *number <= max ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// [+|-]hh[:mm[:ss]]
std::optional<seconds> take_time(Token& rest, int most_hours) {
  const bool negative = !rest.drop_prefix("+") && rest.drop_prefix("-");
  const auto hour = take_number(rest, 0, most_hours);
  const auto minute = rest.drop_prefix(":") ? take_number(rest, 0, 59) : 0;
  const auto second = rest.drop_prefix(":") ? take_number(rest, 0, 59) : 0;
  if (!hour || !minute || !second) return std::nullopt;
  const seconds time(*hour * 3600 + *minute * 60 + *second);
  return negative ? -time : time;
}

// ,date[/time]
std::optional<YearlyChange> take_change(Token& rest) {
  using Form = YearlyChange::Form;
  if (!rest.drop_prefix(",")) return std::nullopt;
  Form form = Form::day_of_year;
  std::optional<int> month = 0;
  std::optional<int> week = 0;
  std::optional<int> day;
  if (rest.drop_prefix("M")) {
    form = Form::weekday_of_month;
    month = take_number(rest, 1, 12);
    week = rest.drop_prefix(".") ? take_number(rest, 1, 5) : std::nullopt;
    day = rest.drop_prefix(".") ? take_number(rest, 0, 6) : std::nullopt;
  } else if (rest.drop_prefix("J")) {
    form = Form::day_without_leap_day;
    day = take_number(rest, 1, 365);
  } else {
    day = take_number(rest, 0, 365);
  }
  // POSIX allows up to 24 hours. Zone files, from which people copy rules, allow a week either way.
  const auto time = rest.drop_prefix("/") ? take_time(rest, 167) : std::chrono::hours(2);
  if (!month || !week || !day || !time) return std::nullopt;
  return YearlyChange{form, *month, *week, *day, *time};
}

[[noreturn]] void refuse_rule(Token text, const char* cause) {
  text.refuse(Field::zone,
              "the POSIX rule " + text.quoted() + " " + cause +
                  "; use one such as CET-1CEST,M3.5.0,M10.5.0/3, or a name such as Europe/Berlin");
}

}  // namespace

absl::CivilSecond YearlyChange::in(absl::civil_year_t year) const noexcept {
  absl::CivilDay date = absl::CivilDay(year, 1, 1) + day;
  if (form == Form::day_without_leap_day) {
    constexpr int first_of_march = 60;
    date = day < first_of_march ? date - 1 : absl::CivilDay(year, 3, 1) + (day - first_of_march);
  } else if (form == Form::weekday_of_month) {
    const auto weekday = static_cast<absl::Weekday>((day + 6) % 7);  // Abseil counts from Monday
    date =
        absl::NextWeekday(absl::CivilDay(year, month, 1) - 1, weekday) + absl::civil_diff_t{7} * (week - 1);
    if (date.month() != month) date -= 7;
  }
  return absl::CivilSecond(date) + time.count();
}

std::optional<PosixRule> PosixRule::parse(Token text) {
  Token rest = text;
  const auto standard = take_abbreviation(rest) ? take_time(rest, 24) : std::nullopt;
  if (!standard) return std::nullopt;
  PosixRule rule;
  rule.standard_ = -*standard;
  if (rest.empty()) return rule;

  if (!take_abbreviation(rest)) refuse_rule(text, "is malformed after its offset");
  const bool has_offset = !rest.empty() && !rest.text.starts_with(',');
  const auto summer = has_offset ? take_time(rest, 24) : *standard - std::chrono::hours(1);
  // The C library would assume the dates of the United States, which are wrong for most of the world.
  if (summer && rest.empty()) refuse_rule(text, "does not say when summer time starts and ends");
  const auto start = take_change(rest);
  const auto end = take_change(rest);
  if (!summer || !start || !end || !rest.empty()) refuse_rule(text, "has a malformed summer time");
  rule.summer_ = Summer{-*summer, *start, *end};
  rule.check_seasons(text);
  return rule;
}

// lookup() relies on changes that take turns and lie further apart than the clocks move.
void PosixRule::check_seasons(Token text) {
  constexpr absl::Duration shortest_season = absl::Hours(7 * 24);
  const auto in_every_year = [](auto holds) {
    // These 28 years begin on each weekday, as leap years and as common ones.
    for (absl::civil_year_t year = 2001; year <= 2028; ++year) {
      if (!holds(year)) return false;
    }
    return true;
  };
  const auto spaced = [&](absl::Time first, absl::Time second, absl::Time third) {
    return second - first >= shortest_season && third - second >= shortest_season;
  };
  if (in_every_year([&](auto year) { return summer_end(year) == summer_start(year + 1); })) {
    standard_ = summer_->offset;  // this is how a rule says that summer time lasts all year
    summer_.reset();
    return;
  }
  const auto northern = [&](auto year) {
    return spaced(summer_start(year), summer_end(year), summer_start(year + 1));
  };
  const auto southern = [&](auto year) {
    return spaced(summer_end(year), summer_start(year), summer_end(year + 1));
  };
  if (!in_every_year(northern) && !in_every_year(southern)) {
    refuse_rule(text, "changes the clocks twice within a week");
  }
}

absl::Time PosixRule::summer_start(absl::civil_year_t year) const noexcept {
  return instant_of(summer_->start.in(year), standard_);
}

absl::Time PosixRule::summer_end(absl::civil_year_t year) const noexcept {
  return instant_of(summer_->end.in(year), summer_->offset);
}

// The time of day can carry a year's change into the year before or after it.
PosixRule::Change PosixRule::latest_change(absl::Time time) const noexcept {
  Change latest{absl::InfinitePast(), standard_};
  for (auto year = (unix_epoch + absl::ToUnixSeconds(time)).year() + 1; latest.time == absl::InfinitePast();
       --year) {
    for (const Change change : {Change{summer_start(year), summer_->offset}, {summer_end(year), standard_}}) {
      if (change.time <= time && change.time > latest.time) latest = change;
    }
  }
  return latest;
}

seconds PosixRule::offset_at(absl::Time time) const noexcept {
  return summer_ ? latest_change(time).offset : standard_;
}

// A local time has one reading for each offset, which holds if that offset is in force at that instant.
absl::TimeZone::TimeInfo PosixRule::lookup(absl::CivilSecond local) const noexcept {
  using Info = absl::TimeZone::TimeInfo;
  const seconds other = summer_ ? summer_->offset : standard_;
  const auto [west, east] = std::minmax(standard_, other);
  const absl::Time early = instant_of(local, east);
  const absl::Time late = instant_of(local, west);
  const bool early_holds = offset_at(early) == east;
  if (early == late || early_holds != (offset_at(late) == west)) {
    const absl::Time only = early_holds ? early : late;
    return {Info::UNIQUE, only, only, only};
  }
  const absl::Time change = latest_change(late).time;
  return early_holds ? Info{Info::REPEATED, early, change, late} : Info{Info::SKIPPED, late, change, early};
}

}  // namespace horolog::cron
