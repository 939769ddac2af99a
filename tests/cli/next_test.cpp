#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iomanip>
#include <sstream>
#include <string>

#include "cli/run.hpp"
#include "support/test.hpp"

using namespace horolog::test;

namespace {

Outcome next_in_new_york(const std::string& expression, const std::string& after, const char* count = "1",
                         Output output = Output::pipe) {
  return run_horolog({"next", expression, "--zone", "America/New_York", "--after", after, "-n", count},
                     output);
}

long lines_of(const Outcome& outcome) { return std::ranges::count(outcome.out, '\n'); }

}  // namespace

TEST_CASE("next prints bare times into a pipe") {
  const Outcome outcome = next_in_new_york("30 2 * * *", "2026-03-07", "3");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "2026-03-07T02:30:00-05:00\n2026-03-08T03:00:00-04:00\n2026-03-09T02:30:00-04:00\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("next prints in the schedule's zone and loses nothing of an instant") {
  CHECK(next_in_new_york("TZ=UTC @daily", "2026-03-07T12:00").out == "2026-03-08T00:00:00+00:00\n");
  CHECK(next_in_new_york("@every 1.5s", "2026-03-07", "2").out ==
        "2026-03-07T00:00:01.5-05:00\n2026-03-07T00:00:03-05:00\n");
  CHECK(next_in_new_york("TZ=Africa/Monrovia @daily", "1971-06-01").out == "1971-06-02T00:00:00-00:44:30\n");
}

TEST_CASE("next adds the weekday and the distance and marks a moved firing on a terminal") {
  CHECK(next_in_new_york("30 2 * * *", "2026-03-07", "3", Output::terminal).out ==
        "at 02:30, every day\n"
        "Sat 2026-03-07T02:30:00-05:00  in 2h 30m\n"
        "Sun 2026-03-08T03:00:00-04:00  in 1d 2h  (moved by a clock change)\n"
        "Mon 2026-03-09T02:30:00-04:00  in 2d 1h\n");
}

TEST_CASE("next warns of a slip on a terminal and in JSON but not into a pipe") {
  CHECK(next_in_new_york("* 2 * * *", "2026-03-07", "1", Output::terminal)
            .out.starts_with(
                "every minute from 02:00 to 02:59\nwarning: the minute is *, so it runs 60 times"));
  const Outcome piped = next_in_new_york("* 2 * * *", "2026-03-07", "1", Output::pipe);
  CHECK(piped.out == "2026-03-07T02:00:00-05:00\n");
  CHECK(piped.err.empty());
  const auto document = nlohmann::json::parse(run_horolog({"next", "* 2 * * *", "--json"}).out);
  CHECK(document["description"] == "every minute from 02:00 to 02:59");
  CHECK(document["warnings"].size() == 1);
}

TEST_CASE("next prints five times from now in the local zone by default") {
  setenv("TZ", "Asia/Kolkata", 1);
  const Outcome outcome = run_horolog({"next", "@daily"});
  CHECK(lines_of(outcome) == 5);
  CHECK(outcome.out.ends_with("T00:00:00+05:30\n"));
  CHECK(run_horolog({"next", "@every 1h"}).out.find('.') == std::string::npos);
  CHECK(run_horolog({"next", "@every 1m", "--after", "14:30", "-n", "1"}).out.ends_with("T14:31:00+05:30\n"));
  CHECK(lines_of(run_horolog({"next", "@daily", "-n", "010"})) == 10);
  unsetenv("TZ");
}

TEST_CASE("next reads --after as people write it") {
  for (const std::string after :
       {"2026-07-01T12:00:00-04:00", "2026-07-01T16:00:00Z", "2026-07-01t16:00z", "2026-07-01 18:00:00 +0200",
        "2026-07-01T18:00+02", "2026-07-01 16:00:00 utc", "20260701T160000Z", "2026-07-01T12:00:00.000",
        " 2026-07-01  12:00\r\n"}) {
    CAPTURE(after);
    CHECK(next_in_new_york("@every 1s", after).out == "2026-07-01T12:00:01-04:00\n");
  }
  CHECK(next_in_new_york("@every 1s", "2026-07-01T12:00:00.25").out == "2026-07-01T12:00:01.25-04:00\n");
}

TEST_CASE("next reads now and today and tomorrow") {
  // The day in Tokyo, counted from 1970, and the seconds since its midnight.
  const auto in_tokyo = [](std::time_t time) { return std::lldiv(time + 9L * 3600, 86'400); };
  const auto start_of = [](const char* after) {
    const Outcome outcome =
        run_horolog({"next", "TZ=JST-9 @daily", "--after", after, "-n", " 1\r", "--json"});
    REQUIRE(outcome.status == 0);
    std::tm local{};
    std::istringstream(nlohmann::json::parse(outcome.out).at("after").get<std::string>()) >>
        std::get_time(&local, "%Y-%m-%dT%H:%M:%S+09:00");
    return timegm(&local) - 9L * 3600;
  };
  const auto present = [] { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); };
  const std::time_t before = present();
  const std::time_t now = start_of(" Now\r\n");
  const auto today = in_tokyo(start_of("today"));
  const auto tomorrow = in_tokyo(start_of("TOMORROW"));
  const std::time_t after = present();
  CHECK((before <= now && now <= after));
  CHECK((today.rem == 0 && tomorrow.rem == 0));
  for (const long long day : {today.quot, tomorrow.quot - 1}) {
    CHECK((in_tokyo(before).quot <= day && day <= in_tokyo(after).quot));
  }
}

TEST_CASE("next prints in the zone of a POSIX rule and needs no zone files for it") {
  setenv("TZDIR", "/no/such/folder", 1);
  setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
  CHECK(run_horolog({"next", "30 2 * * *", "--after", "2026-03-07", "-n", "2"}).out ==
        "2026-03-07T02:30:00-05:00\n2026-03-08T03:00:00-04:00\n");
  setenv("TZ", "Etc/UTC", 1);
  CHECK(run_horolog({"next", "@daily", "--after", "2026-03-07", "-n", "1"}).out ==
        "2026-03-08T00:00:00+00:00\n");
  unsetenv("TZ");
  unsetenv("TZDIR");
}

TEST_CASE("next takes a skipped --after as the gap and a repeated one as its first pass") {
  CHECK(next_in_new_york("0 * * * *", "2026-03-08T02:30").out == "2026-03-08T03:00:00-04:00\n");
  CHECK(next_in_new_york("@every 1m", "2026-03-08T02:30").out == "2026-03-08T03:01:00-04:00\n");
  CHECK(next_in_new_york("* * * * *", "2026-11-01T01:30").out == "2026-11-01T01:31:00-04:00\n");
}

TEST_CASE("next prints JSON") {
  const Outcome outcome = run_horolog(
      {"next", "30\t2 * * *\n", "--zone", "America/New_York", "--after", "2026-03-07", "-n", "2", "--json"});
  CHECK(nlohmann::json::parse(outcome.out) == nlohmann::json::parse(R"({
    "expression": "30\t2 * * *\n", "zone": "America/New_York", "after": "2026-03-07T00:00:00-05:00",
    "times": ["2026-03-07T02:30:00-05:00", "2026-03-08T03:00:00-04:00"],
    "moved": ["2026-03-08T03:00:00-04:00"], "description": "at 02:30, every day", "warnings": []})"));
}

TEST_CASE("next exits with 1 if the schedule never fires") {
  const Outcome plain = next_in_new_york("0 0 30 2 *", "2026-01-01");
  CHECK(plain.status == 1);
  CHECK(plain.out.empty());
  CHECK(plain.err == "horolog: the schedule never fires after 2026-01-01T00:00:00-05:00\n");

  const Outcome as_json = run_horolog({"next", "0 0 30 2 *", "--json"});
  CHECK(as_json.status == 1);
  CHECK(nlohmann::json::parse(as_json.out).at("times") == nlohmann::json::array());
}

TEST_CASE("next refuses bad input") {
  check_refused(run_horolog({"next"}), "EXPRESSION is required");
  check_refused(run_horolog({"next", "0", "0", "1", "1", "0"}), "put the expression in quotes");
  check_refused(run_horolog({"next", "@daily", "--zome", "UTC"}), "\"--zome\" is not an option");
  check_refused(run_horolog({"next", "0 24 * * *"}), "hour field, column 3");
  check_refused(run_horolog({"next", "\xff", "--json"}), "\\xFF");
  check_refused(run_horolog({"next", "[@daily]"}), "there is 1 field");
  check_refused(run_horolog({"next", "@daily", "--zone", "europe/rome"}), "\"Europe/Rome\"");
  for (const char* count : {"0", "-1", "1.5", "many", "1000001", "99999999999999999999"}) {
    check_refused(next_in_new_york("@daily", "2026-01-01", count), "use 1 to 1000000");
  }
  for (const char* after : {"", "soon", "2026-02-30", "01/02/2026", "26-01-02", "2026-01-02T25:00"}) {
    check_refused(next_in_new_york("@daily", after), "is not a valid time");
  }
  check_refused(next_in_new_york("@daily", "9999-01-01"), "use a year from 1678 to 2261");
  check_refused(next_in_new_york("@daily", "2026-01-01", "1", Output::full_disk), "cannot write");
}
