// Compares next() with a model that watches the local clock minute by minute, as a cron daemon does.
// The model shares nothing with the library: each random field comes as text and as a predicate.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using absl::CivilDay;
using absl::CivilMinute;
using std::chrono::sys_seconds;

namespace {

int weekday_of(CivilDay day) { return (static_cast<int>(absl::GetWeekday(day)) + 1) % 7; }
bool same_month(CivilDay a, CivilDay b) { return a.month() == b.month(); }
bool is_workday(CivilDay day) { return weekday_of(day) % 6 != 0; }
CivilDay last_of_month(CivilDay day) { return CivilDay(absl::CivilMonth(day) + 1) - 1; }

CivilDay workday_nearest(CivilDay day) {
  for (const int distance : {0, -1, 1, -2}) {
    if (same_month(day + distance, day) && is_workday(day + distance)) return day + distance;
  }
  return day + 2;
}

struct Term {
  std::string text;
  std::function<bool(CivilMinute)> matches;

  [[nodiscard]] bool starred() const { return text.front() == '*'; }
};

struct Model {
  Term minute, hour, day, month, weekday;

  [[nodiscard]] std::string text() const {
    return minute.text + " " + hour.text + " " + day.text + " " + month.text + " " + weekday.text;
  }

  [[nodiscard]] bool matches(CivilMinute time) const {
    if (!minute.matches(time) || !hour.matches(time) || !month.matches(time)) return false;
    return day.starred() || weekday.starred() ? day.matches(time) && weekday.matches(time)
                                              : day.matches(time) || weekday.matches(time);
  }

  // `clock` holds the local time of successive minutes. Returns the indices at which the schedule fires.
  [[nodiscard]] std::vector<std::size_t> watch(const std::vector<CivilMinute>& clock) const {
    const bool fixed_time = !minute.starred() && !hour.starred();
    std::vector<std::size_t> firings;
    CivilMinute handled = clock.front();
    for (std::size_t i = 1; i < clock.size(); ++i) {
      if (!fixed_time || std::abs(clock[i] - clock[i - 1] - 1) >= 180) handled = clock[i] - 1;
      bool fires = false;
      while (handled < clock[i]) fires |= matches(++handled);
      if (fires) firings.push_back(i);
    }
    return firings;
  }
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

  // Leans towards `focus`, or most schedules would have nothing to do near the change under test.
  Model model(CivilMinute focus) {
    const CivilDay date(focus);
    return {list([&] {
              return numbers(0, 59, focus.minute(), [](CivilMinute t, int n) { return t.minute() == n; });
            }),
            list([&] {
              return numbers(0, 23, focus.hour(), [](CivilMinute t, int n) { return t.hour() == n; });
            }),
            mostly_any([&] { return day(date); }), mostly_any([&] {
              return numbers(1, 12, date.month(), [](CivilMinute t, int n) { return t.month() == n; });
            }),
            mostly_any([&] { return weekday(date); })};
  }

 private:
  Term list(const std::function<Term()>& item) {
    Term first = item();
    if (between(0, 2) != 0) return first;
    const Term rest = list(item);
    return {first.text + "," + rest.text,
            [first, rest](CivilMinute t) { return first.matches(t) || rest.matches(t); }};
  }

  Term mostly_any(const std::function<Term()>& item) {
    return between(0, 1) == 0 ? list(item) : Term{"*", [](CivilMinute) { return true; }};
  }

  Term numbers(int min, int max, int focus, bool (*is)(CivilMinute, int)) {
    int first = between(0, 3) == 0 ? between(min, max) : std::clamp(focus + between(-1, 1), min, max);
    int last = between(first, max);
    const int step = between(0, 1) == 0 ? 1 : between(2, max);
    std::string text = std::to_string(first);
    const std::string step_text = "/" + std::to_string(step);
    switch (between(0, 4)) {
      case 0: first = min, last = max, text = step == 1 ? "*" : "*" + step_text; break;
      case 1: text += "-" + std::to_string(last) + (step == 1 ? "" : step_text); break;
      case 2: last = max, text += step_text; break;
      default: last = first;
    }
    return {text, [=](CivilMinute t) {
              bool found = false;
              for (int n = first; n <= last && !found; n += step) found = is(t, n);
              return found;
            }};
  }

  static Term on_dates(const std::string& text, const std::function<bool(CivilDay)>& matches) {
    return {text, [matches](CivilMinute t) { return matches(CivilDay(t)); }};
  }

  Term day(CivilDay focus) {
    const int n = std::clamp(focus.day() + between(-1, 1), 1, 31);
    const int back = std::clamp(last_of_month(focus).day() - n, 1, 30);
    switch (between(0, 7)) {
      case 0: return on_dates("L", [](CivilDay d) { return d == last_of_month(d); });
      case 1:
        return on_dates("L-" + std::to_string(back),
                        [=](CivilDay d) { return d + back == last_of_month(d); });
      case 2: return on_dates("LW", [](CivilDay d) { return d == workday_nearest(last_of_month(d)); });
      case 3:
        return on_dates(std::to_string(n) + "W", [=](CivilDay d) {
          return n <= last_of_month(d).day() && d == workday_nearest(CivilDay(d.year(), d.month(), n));
        });
      default: return numbers(1, 31, focus.day(), [](CivilMinute t, int value) { return t.day() == value; });
    }
  }

  Term weekday(CivilDay focus) {
    const int n = weekday_of(focus) + between(0, 1);
    const int week = between(1, 5);
    switch (between(0, 3)) {
      case 0:
        return on_dates(std::to_string(n) + "L",
                        [=](CivilDay d) { return weekday_of(d) == n % 7 && !same_month(d, d + 7); });
      case 1:
        return on_dates(std::to_string(n) + "#" + std::to_string(week), [=](CivilDay d) {
          return weekday_of(d) == n % 7 && d.day() > 7 * (week - 1) && d.day() <= 7 * week;
        });
      default:
        return numbers(0, 7, n,
                       [](CivilMinute t, int value) { return weekday_of(CivilDay(t)) == value % 7; });
    }
  }

  std::mt19937 random_;
};

// The scan is far slower in the sanitizers' unoptimised builds.
#ifdef __OPTIMIZE__
constexpr int schedules = 40;
#else
constexpr int schedules = 4;
#endif

// Checks random schedules from `reach` before `centre` to as long after it. Returns the number of firings.
std::size_t compare_around(const char* zone_name, sys_seconds centre, std::chrono::minutes reach,
                           Generator& generate) {
  const absl::TimeZone zone = zone_named(zone_name);
  const auto instant = [&](std::size_t index) { return centre - reach + std::chrono::minutes(index); };
  std::vector<CivilMinute> clock;
  while (instant(clock.size()) <= centre + reach)
    clock.emplace_back(absl::ToCivilMinute(absl::FromChrono(instant(clock.size())), zone));

  std::size_t total = 0;
  for (int i = 0; i < schedules; ++i) {
    const Model model = generate.model(absl::ToCivilMinute(absl::FromChrono(centre - 1min), zone) +
                                       generate.between(-60, 60));
    const auto schedule = cron::Schedule::parse((i % 2 == 0 ? "" : "0 ") + model.text(), zone_name);
    std::vector<WallTime> expected;
    for (const std::size_t index : model.watch(clock)) expected.emplace_back(instant(index));
    total += expected.size();

    // From each firing, and from arbitrary instants near the centre, as after a restart.
    std::vector<WallTime> starts = expected;
    starts.emplace_back(instant(0));
    for (int j = 0; j < 20; ++j)
      starts.emplace_back(centre + std::chrono::milliseconds(generate.between(-12'000'000, 12'000'000)));
    for (const WallTime after : starts) {
      const auto wanted = std::ranges::upper_bound(expected, after);
      const WallTime found = schedule.next(after).value_or(WallTime::max());
      if (wanted != expected.end() ? found == *wanted : found > centre + reach) continue;
      FAIL(model.text(), " in ", std::string(zone_name), " after ", show(after, zone_name), " gave ",
           show(found, zone_name));
    }
  }
  return total;
}

unsigned seed() { return 1 + doctest::getContextOptions()->rand_seed; }  // --rand-seed=N tries other cases

}  // namespace

TEST_CASE("next agrees with a scan of every minute around awkward changes") {
  struct Year {
    const char* zone;
    int year;
  };
  constexpr std::array<Year, 14> years{{{"America/New_York", 2025},
                                        {"Europe/Dublin", 2150},
                                        {"Australia/Lord_Howe", 2024},
                                        {"Antarctica/Troll", 2024},
                                        {"Pacific/Chatham", 2024},
                                        {"America/Sao_Paulo", 2018},
                                        {"Africa/Cairo", 2024},
                                        {"America/Havana", 2024},
                                        {"America/Nuuk", 2024},
                                        {"America/St_Johns", 2006},
                                        {"Antarctica/Casey", 2018},
                                        {"Pacific/Apia", 2011},
                                        {"Pacific/Kwajalein", 1969},
                                        {"Asia/Kathmandu", 1985}}};
  CAPTURE(seed());
  Generator generate(seed());
  for (const auto& [name, year] : years) {
    const absl::TimeZone zone = zone_named(name);
    absl::Time time = absl::FromCivil(absl::CivilSecond(year), zone);
    std::size_t firings = 0;
    for (absl::TimeZone::CivilTransition change;
         zone.NextTransition(time, &change) && (change.from - 1).year() == year;) {
      time = zone.At(change.to).trans;
      firings +=
          compare_around(name, sys_seconds(std::chrono::seconds(absl::ToUnixSeconds(time))), 26h, generate);
    }
    CHECK_MESSAGE(firings > 0, std::string(name));
  }
}

TEST_CASE("next agrees with a scan of every minute across the ends of months") {
  CAPTURE(seed());
  Generator generate(seed());
  std::size_t firings = 0;
  for (const char* centre : {"2028-02-29", "2100-03-01", "2027-01-01", "2027-05-01"}) {
    const auto time = std::chrono::floor<std::chrono::seconds>(at(centre));
    firings += compare_around("Asia/Kolkata", time, 24h * 8, generate);
  }
  CHECK(firings > 0);
}
