// Zones against the C library, which reads the same files and rules with code of its own.

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "cron/surroundings.hpp"
#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using cron::Schedule;

namespace {

namespace fs = std::filesystem;

// The source of the database has a line "Z name ..." for each zone, and "L target name" for each other name.
std::vector<std::string> zone_names() {
  std::ifstream source(installed_database() / "tzdata.zi");
  if (!source) skip("the zone database has no tzdata.zi");
  std::vector<std::string> names;
  for (std::string line; std::getline(source, line);) {
    std::string kind, first, second;
    std::istringstream(line) >> kind >> first >> second;
    if (kind == "Z" || kind == "L") names.push_back(kind == "Z" ? first : second);
  }
  REQUIRE(names.size() > 400);
  return names;
}

// The time that the C library's clock shows, in seconds since its own 1970.
std::time_t shown_at(std::time_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  return time + local.tm_gmtoff;
}

constexpr std::time_t one_day = 86'400;

// The comparison is far slower in the sanitizers' unoptimised builds.
#ifdef __OPTIMIZE__
constexpr int years_compared = 10;
#else
constexpr int years_compared = 1;
#endif

std::optional<std::time_t> next_after(const Schedule& schedule, std::time_t time) {
  const auto next = schedule.next(std::chrono::system_clock::from_time_t(time));
  return next ? std::optional(std::chrono::system_clock::to_time_t(*next)) : std::nullopt;
}

// Watches the C library's clock for a day either side of a change. `hourly` must fire whenever it shows half
// past, and `each_hour`, which is fixed-time, when it first reaches or passes half past.
bool agrees_around(std::time_t centre, const Schedule& hourly, const Schedule& each_hour) {
  constexpr std::time_t step = 900;  // today's offsets and changes are all on a quarter of an hour
  const auto half_hours_passed = [](std::time_t shown) { return (shown - 1800) / 3600; };
  const std::time_t begin = (centre - one_day) / step * step;
  std::time_t furthest = half_hours_passed(shown_at(begin));
  for (std::time_t time = begin + step; time < centre + one_day; time += step) {
    const std::time_t shown = shown_at(time);
    if ((next_after(hourly, time - step) == time) != (shown % 3600 == 1800)) return false;
    if ((next_after(each_hour, time - step) == time) != (half_hours_passed(shown) > furthest)) return false;
    furthest = std::max(furthest, half_hours_passed(shown));
  }
  return true;
}

// Follows each noon of the coming years, and each hour around a change, in the zone that TZ names.
// Returns the number of changes.
int compare_with_localtime(const std::string& zone) {
  const auto noon = Schedule::parse("0 12 * * *", zone);
  const auto hourly = Schedule::parse("30 * * * *", zone);
  const auto each_hour = Schedule::parse("30 0-23 * * *", zone);
  const std::time_t now = std::time(nullptr);
  std::time_t time = next_after(noon, now).value();
  std::time_t expected = (shown_at(now) + one_day / 2) / one_day * one_day + one_day / 2;
  int changes = 0;
  for (; time < now + one_day * 366 * years_compared; expected += one_day) {
    const std::time_t next = next_after(noon, time).value();
    const bool changed = next - time != one_day;
    changes += changed ? 1 : 0;
    if (shown_at(time) != expected || (changed && !agrees_around(time + one_day / 2, hourly, each_hour))) {
      FAIL_CHECK("they differ near ", show(std::chrono::system_clock::from_time_t(time)));
      break;
    }
    time = next;
  }
  return changes;
}

void compare_every_zone(const std::vector<std::string>& names, const fs::path& folder) {
  const Setting database("TZDIR", folder.string());
  int changes = 0;
  for (const std::string& name : names) {
    CAPTURE(name);
    const Setting zone("TZ", (folder / name).string());
    changes += compare_with_localtime(name);
  }
  CHECK(changes > 100 * years_compared);
}

void compare_compiled_zones(const std::string& bloat) {
  if (!fs::exists(HOROLOG_ZIC)) skip("zic was not found");
  const auto names = zone_names();
  const ScratchFolder folder(bloat);
  std::ostringstream command;
  command << fs::path(HOROLOG_ZIC) << " -b " << bloat << " -d " << folder.path << ' '
          << installed_database() / "tzdata.zi";
  REQUIRE(std::system(command.str().c_str()) == 0);
  compare_every_zone(names, folder.path);
}

}  // namespace

TEST_CASE("every zone agrees with localtime from fat files") { compare_compiled_zones("fat"); }

TEST_CASE("every zone agrees with localtime from slim files") { compare_compiled_zones("slim"); }

TEST_CASE("every zone agrees with localtime from the installed files") {
  std::vector<std::string> names = zone_names();
  // Some systems keep the old names in a package of their own.
  std::erase_if(names, [](const std::string& name) { return !fs::exists(installed_database() / name); });
  compare_every_zone(names, fs::absolute(installed_database()));
}

TEST_CASE("POSIX rules in TZ agree with localtime") {
  std::set<std::string> rules{"JST-9",
                              "UTC+3",
                              "<+0545>-5:45",
                              "AAA3BBB,J60/0,J300/24",
                              "AAA-2BBB-4,59,299/1:30:00",
                              "AAA+4BBB,J280,J59"};
  // The last line of each zone file is a rule.
  for (const std::string& name : zone_names()) {
    std::ifstream file(installed_database() / name);
    std::string last;
    for (std::string line; std::getline(file, line);) last = line;
    rules.insert(last);
  }
  int changes = 0;
  for (const std::string& rule : rules) {
    CAPTURE(rule);
    const Setting zone("TZ", rule);
    changes += compare_with_localtime("");
  }
  CHECK(changes > 20 * years_compared);
}
