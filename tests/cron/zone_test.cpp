// Zones against the C library, which reads the same files and rules with code of its own.

#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using cron::Schedule;

namespace {

namespace fs = std::filesystem;

// Sets a variable of the environment for as long as it lives.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    if (const char* const old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
    tzset();
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

struct ScratchFolder {
  explicit ScratchFolder(const std::string& name)
      : path(fs::temp_directory_path() / ("horolog-" + name + "-" + std::to_string(getpid()))) {
    fs::create_directories(path);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

fs::path installed_database() {
  const char* const folder = std::getenv("TZDIR");
  return folder != nullptr ? folder : "/usr/share/zoneinfo";
}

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
  const Setting database("TZDIR", folder);
  int changes = 0;
  for (const std::string& name : names) {
    CAPTURE(name);
    const Setting zone("TZ", folder / name);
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

std::string first_midnight(const std::string& prefix = "", const std::string& zone = "") {
  return show(Schedule::parse(prefix + " @daily", zone).next(at("2027-07-01")).value());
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

TEST_CASE("a POSIX rule may stand in a prefix but not for the caller's zone") {
  CHECK(first_midnight("TZ=JST-9") == "2027-07-01T15:00:00+00:00");
  CHECK(first_midnight("cron_tz=CET-1CEST,M3.5.0,M10.5.0/3") == "2027-07-01T22:00:00+00:00");
  CHECK(first_midnight("TZ=EST5EDT,0/0,J365/25") == "2027-07-01T04:00:00+00:00");
  CHECK(Schedule::parse("TZ=EST5EDT,0/0,J365/25 @daily").utc_offset(at("2027-01-01 04:30")) == -4h);
  CHECK_THROWS_WITH(first_midnight("", "EST-5"), doctest::Contains("is unknown"));
  CHECK_THROWS_WITH(first_midnight("TZ=UTC+2"), doctest::Contains("is ambiguous"));
}

TEST_CASE("a faulty POSIX rule is refused with its cause") {
  for (const auto& [rule, cause] : std::vector<std::pair<std::string, const char*>>{
           {"CET-1CEST", "does not say when summer time starts and ends"},
           {"JST-9:", "is unknown"},
           {"JST-25", "is unknown"},
           {"JST-9x", "is malformed after its offset"},
           {"CET-1CEST,M3.5.0", "has a malformed summer time"},
           {"CET-1CEST,M13.5.0,M10.5.0", "has a malformed summer time"},
           {"CET-1CEST,M3.5.0,M10.5.0/168", "has a malformed summer time"},
           {"CET-1CEST,M3.5.0,M3.4.0", "twice within a week"}}) {
    const Setting zone("TZ", rule);
    CHECK_THROWS_WITH(first_midnight(), doctest::Contains(cause));
    CHECK_THROWS_WITH(first_midnight("TZ=" + rule), doctest::Contains(cause));
  }
}

TEST_CASE("UTC and POSIX rules need no zone files") {
  const ScratchFolder empty("empty");
  const Setting database("TZDIR", empty.path);
  for (const std::string name : {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Etc/GMT-0", "Etc/Universal", "Zulu"}) {
    CAPTURE(name);
    CHECK(first_midnight("", name) == "2027-07-02T00:00:00+00:00");
    CHECK(first_midnight("TZ=" + name) == "2027-07-02T00:00:00+00:00");
    const Setting zone("TZ", name);
    CHECK(first_midnight() == "2027-07-02T00:00:00+00:00");
  }
  const Setting zone("TZ", " JST-9\r");
  CHECK(first_midnight() == "2027-07-01T15:00:00+00:00");
}

TEST_CASE("TZ may name a file and a broken link is UTC only if it leads there") {
  const ScratchFolder folder("links");
  fs::create_symlink(fs::absolute(installed_database()) / "Asia/Tokyo", folder.path / "whole");
  fs::create_symlink(folder.path / "Etc/UTC", folder.path / "to-utc");
  fs::create_symlink(folder.path / "Asia/Tokyo", folder.path / "to-tokyo");
  const auto midnight_by = [&](const char* link) {
    const Setting zone("TZ", ":" + (folder.path / link).native());
    return first_midnight();
  };
  CHECK(midnight_by("whole") == "2027-07-01T15:00:00+00:00");
  CHECK(midnight_by("to-utc") == "2027-07-02T00:00:00+00:00");
  CHECK_THROWS_WITH(midnight_by("to-tokyo"), doctest::Contains("cannot be read as a zone"));
}

TEST_CASE("a schedule converts between instants and the local times of its zone") {
  for (const std::string zone : {"America/New_York", "EST5EDT,M3.2.0,M11.1.0"}) {
    const auto schedule = Schedule::parse("TZ=" + zone + " @daily");
    const auto from_local = [&](const char* text) {
      return schedule
          .from_local(std::chrono::local_seconds(
              std::chrono::floor<std::chrono::seconds>(at(text).time_since_epoch())))
          .value();
    };
    CHECK(schedule.utc_offset(at("2026-03-08 07:00") - 1us) == -5h);
    CHECK(schedule.utc_offset(at("2026-03-08 07:00")) == -4h);
    CHECK(from_local("2026-03-08 02:30").time == at("2026-03-08 03:00-04"));
    CHECK(from_local("2026-03-08 02:30").moved);
    CHECK(from_local("2026-11-01 01:30").time == at("2026-11-01 01:30-04"));
    CHECK_FALSE(from_local("2026-11-01 01:30").moved);
    CHECK_FALSE(schedule.from_local(std::chrono::local_seconds::max()));
    CHECK_FALSE(schedule.from_local(std::chrono::local_seconds::min()));
  }
}
