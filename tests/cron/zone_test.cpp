// Where a schedule's zone comes from: a name, a POSIX rule or a file.

#include <filesystem>
#include <string>
#include <vector>

#include "cron/surroundings.hpp"
#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using cron::Schedule;

namespace {

namespace fs = std::filesystem;

std::string first_midnight(const std::string& prefix = "", const std::string& zone = "") {
  return show(Schedule::parse(prefix + " @daily", zone).next(at("2027-07-01")).value());
}

}  // namespace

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
  const Setting database("TZDIR", empty.path.string());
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
#ifdef _WIN32
  skip("a link needs a privilege on Windows");
#endif
  const ScratchFolder folder("links");
  fs::create_symlink(fs::absolute(installed_database()) / "Asia/Tokyo", folder.path / "whole");
  fs::create_symlink(folder.path / "Etc/UTC", folder.path / "to-utc");
  fs::create_symlink(folder.path / "Asia/Tokyo", folder.path / "to-tokyo");
  const auto midnight_by = [&](const char* link) {
    const Setting zone("TZ", ":" + (folder.path / link).string());
    return first_midnight();
  };
  CHECK(midnight_by("whole") == "2027-07-01T15:00:00+00:00");
  CHECK(midnight_by("to-utc") == "2027-07-02T00:00:00+00:00");
  CHECK_THROWS_WITH(midnight_by("to-tokyo"), doctest::Contains("cannot be read as a zone"));
}

TEST_CASE("TZDIR may be a relative path that goes up") {
  const ScratchFolder folder("relative");
  fs::create_directories(folder.path / "work");
  fs::copy_file(installed_database() / "Asia/Tokyo", folder.path / "Here");
  const fs::path before = fs::current_path();
  fs::current_path(folder.path / "work");
  const Setting database("TZDIR", "..");
  CHECK(first_midnight("", "Here") == "2027-07-01T15:00:00+00:00");
  fs::current_path(before);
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
