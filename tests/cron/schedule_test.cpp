// When schedules fire: the fields, the calendar, and changes of UTC offset.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using cron::Schedule;

namespace {

using Times = std::vector<std::string>;

// "never" may end the list.
void check_in(const std::string& zone, const std::string& expression, const std::string& after,
              const Times& expected) {
  INFO(expression, " in ", zone, " after ", after);
  const auto schedule = Schedule::parse(expression, zone);
  std::optional<WallTime> time = at(after);
  for (const std::string& text : expected) {
    time = schedule.next(*time);
    const std::string found = time ? show(*time, schedule.zone()) : "never";
    REQUIRE(found == (text == "never" ? text : show(at(text), schedule.zone())));
  }
}

void check(const std::string& expression, const std::string& after, const Times& expected) {
  check_in("UTC", expression, after, expected);
}

// The days on which the three date fields match in a month, given as "2027-02".
std::string days_of(const std::string& date_fields, const std::string& month) {
  const auto schedule = Schedule::parse("0 12 " + date_fields, "UTC");
  std::string days;
  for (auto time = schedule.next(at(month + "-01")); time && show(*time).starts_with(month);
       time = schedule.next(*time)) {
    days += (days.empty() ? "" : " ") + std::to_string(std::stoi(show(*time).substr(8, 2)));
  }
  return days;
}

Times split(const std::string& text, char separator) {
  Times parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

const char* const new_york = "America/New_York";

}  // namespace

TEST_CASE("five fields begin with the minute and six with the second") {
  check("7 08 9 10 *", "2027-01-01", {"2027-10-09 08:07", "2028-10-09 08:07"});
  check("6 7 08 9 10 *", "2027-01-01", {"2027-10-09 08:07:06"});
  check("* * * * * *", "2027-12-31 23:59:58", {"2027-12-31 23:59:59", "2028-01-01"});
}

TEST_CASE("seven fields are Quartz's") {
  check("0 0 12 * * ? *", "2027-01-01", {"2027-01-01 12:00", "2027-01-02 12:00"});
  check("0 15 10 ? * 6L *", "2027-01-01", {"2027-01-29 10:15", "2027-02-26 10:15"});
  check("5 0 0 ? * 1,7#1 *", "2027-01-01",
        {"2027-01-02 00:00:05", "2027-01-03 00:00:05", "2027-01-10 00:00:05"});
  check("0 0 0 ? * 2/3 *", "2027-01-01", {"2027-01-04", "2027-01-07", "2027-01-11"});
  check("0 0 0 ? * L *", "2027-01-01", {"2027-01-02", "2027-01-09"});
  check("0 /20 * * * ? *", "2027-01-01", {"2027-01-01 00:20", "2027-01-01 00:40"});
}

TEST_CASE("six fields with a question mark third or fifth are AWS's") {
  for (const char* nightly :
       {"0 2 * * ? *", "0 2 ? * * *", "cron(0 2 * * ? *)", "TZ=UTC cron(0 2 * * * *)"}) {
    check(nightly, "2027-01-01", {"2027-01-01 02:00", "2027-01-02 02:00"});
  }
  check("0 18 ? * 2-6 *", "2027-01-01", {"2027-01-01 18:00", "2027-01-04 18:00"});
  check("cron(15 10 ? * 6L 2028)", "2027-01-01", {"2028-01-28 10:15"});
}

TEST_CASE("ranges wrap around in the forms with a year") {
  check("cron(0 22-3/2 * * ? *)", "2027-01-01",
        {"2027-01-01 02:00", "2027-01-01 22:00", "2027-01-02", "2027-01-02 02:00"});
  check("0 0 0 ? * SAT-MON *", "2027-01-01", {"2027-01-02", "2027-01-03", "2027-01-04", "2027-01-09"});
  check("0 0 0 31-1 DEC-JAN ? *", "2027-01-01", {"2027-01-31", "2027-12-01", "2027-12-31", "2028-01-01"});
}

TEST_CASE("a year field limits the years") {
  check("0 0 0 1 1 ? 2029,2031-2035/4", "2027-01-01", {"2029-01-01", "2031-01-01", "2035-01-01", "never"});
  check("0 0 0 1 1 ? */100", "1900-01-01", {"1970-01-01", "2070-01-01", "2170-01-01", "never"});
  check("0 0 0 29 2 ? 2097-2104", "2027-01-01", {"2104-02-29", "never"});
  check("0 0 0 29 2 ? 1971/2", "1970-01-01", {"never"});
  check("0 0 0 1 1 ? *", "2250-01-01", {"2251-01-01"});
  check_in("Asia/Tokyo", "0 0 1 1 ? 2028", "2027-01-01", {"2027-12-31 15:00", "never"});
}

TEST_CASE("months and weekdays may be written in full") {
  CHECK(days_of("* * friday", "2027-02") == "5 12 19 26");
  CHECK(days_of("* January-FEBRUARY Saturday-sunday", "2027-02") == "6 7 13 14 20 21 27 28");
  CHECK(days_of("* april wednesdayL,Thursday#1", "2027-04") == "1 28");
}

TEST_CASE("a step counts from the start of its range and does not carry") {
  check("*/25 * * * *", "2027-01-01", {"2027-01-01 00:25", "2027-01-01 00:50", "2027-01-01 01:00"});
  check("40/9 3 * * *", "2027-01-01",
        {"2027-01-01 03:40", "2027-01-01 03:49", "2027-01-01 03:58", "2027-01-02 03:40"});
  CHECK(days_of("*/10 * *", "2027-03") == "1 11 21 31");
  CHECK(days_of("3-12/4,20,29-30 * *", "2027-03") == "3 7 11 20 29 30");
  CHECK(days_of("5-5/2 * *", "2027-03") == "5");
  CHECK(days_of("4/99999999999999999999999 * *", "2027-03") == "4");
}

// February 2027 runs from Monday the 1st to Sunday the 28th.
TEST_CASE("Sunday is 0 and 7") {
  for (const char* sunday : {"* * 0", "* * 7", "* * sun", "* * SUN-SUN", "* * 0-0", "* * 7-7", "* * 7-0"}) {
    CHECK(days_of(sunday, "2027-02") == "7 14 21 28");
  }
  CHECK(days_of("* * FRI-SUN", "2027-02") == "5 6 7 12 13 14 19 20 21 26 27 28");
  CHECK(days_of("* * 6-0", "2027-02") == "6 7 13 14 20 21 27 28");
  CHECK(days_of("* * */4", "2027-02") == "4 7 11 14 18 21 25 28");
  CHECK(days_of("* * 3/4", "2027-02") == "3 7 10 14 17 21 24 28");
}

TEST_CASE("one day field is enough unless either begins with a star") {
  CHECK(days_of("13 * FRI", "2027-02") == "5 12 13 19 26");
  CHECK(days_of("*/2 * MON", "2027-02") == "1 15");
  CHECK(days_of("1-9 * */7", "2027-02") == "7");
  CHECK(days_of("2,*/27 * MON", "2027-02") == "1 2 8 15 22 28");
  CHECK(days_of("? * MON", "2027-02") == "1 8 15 22");
  CHECK(days_of("13 * ?", "2027-02") == "13");
  CHECK(days_of("L * TUE#1", "2027-02") == "2 28");
  CHECK(days_of("13 MAR FRI", "2027-02").empty());
}

TEST_CASE("L counts from the end of the month") {
  CHECK(days_of("L * *", "2027-02") == "28");
  CHECK(days_of("l,L-2,3 * *", "2028-02") == "3 27 29");
  CHECK(days_of("L-28 * *", "2027-02").empty());
  CHECK(days_of("L-30 * *", "2027-03") == "1");
  CHECK(days_of("lw * *", "2027-02") == "26");
  CHECK(days_of("LW * *", "2027-07") == "30");
  CHECK(days_of("* * fril,7L", "2027-02") == "26 28");
}

TEST_CASE("W moves a date within its month and makes or drops none") {
  CHECK(days_of("6W,14w,17W * *", "2027-02") == "5 15 17");
  CHECK(days_of("1W * *", "2027-05") == "3");
  CHECK(days_of("31W * *", "2027-01") == "29");
  CHECK(days_of("31W * *", "2027-04").empty());
}

TEST_CASE("a hash picks one week's weekday") {
  CHECK(days_of("* * FRI#3,1#1,7#2", "2027-02") == "1 14 19");
  CHECK(days_of("* * MON#5", "2027-02").empty());
  CHECK(days_of("* * MON#5", "2027-03") == "29");
}

TEST_CASE("the @ names stand for their fields") {
  check("@yearly", "2027-02-03", {"2028-01-01"});
  check("@Annually", "2027-02-03", {"2028-01-01"});
  check("@monthly", "2027-02-03", {"2027-03-01"});
  check("@WEEKLY", "2027-02-03", {"2027-02-07"});
  check("@daily", "2027-02-03", {"2027-02-04"});
  check("@midnight", "2027-02-03", {"2027-02-04"});
  check("@hourly", "2027-02-03", {"2027-02-03 01:00"});
}

TEST_CASE("@every is elapsed time") {
  check("@every 1.5s", "2027-02-03 00:00:00.25", {"2027-02-03 00:00:01.75", "2027-02-03 00:00:03.25"});
  check_in(new_york, "@every 24h", "2025-03-08 12:00-05", {"2025-03-09 13:00-04"});
  CHECK(Schedule::parse("@every 1ns", "UTC").next(WallTime()) == WallTime() + WallTime::duration(1));
}

TEST_CASE("the next firing is strictly later") {
  const auto hourly = Schedule::parse("@hourly", "UTC");
  for (const WallTime hour : {at("2027-02-03 04:00"), at("1931-02-03 04:00")}) {
    CHECK(hourly.next(hour - WallTime::duration(1)) == hour);
    CHECK(hourly.next(hour) == hour + 1h);
    CHECK(hourly.next(hour + WallTime::duration(1)) == hour + 1h);
  }
}

TEST_CASE("rare dates are found and impossible ones never fire") {
  check("0 0 29 2 *", "2096-03-01", {"2104-02-29"});
  check("0 0 * 2 MON#5", "2072-03-01", {"2112-02-29"});
  check("0 0 30 2 MON", "2027-01-01", {"2027-02-01"});
  for (const char* impossible : {"0 0 30 2 *", "0 0 31 4,6,9,11 *", "0 0 L-29 FEB *", "0 0 */31 * FRI#2"}) {
    check(impossible, "2027-01-01", {"never"});
  }
  check_in(new_york, "* 2 * MAR SUN#2", "2025-01-01", {"never"});
}

TEST_CASE("the ends of time do not overflow") {
  check("@yearly", "2261-06-01", {"2262-01-01", "never"});
  for (const char* expression : {"* * * * * *", "@every 1h"}) {
    const auto schedule = Schedule::parse(expression, "Pacific/Kiritimati");
    CHECK_FALSE(schedule.next(WallTime::max()));
    CHECK_FALSE(schedule.next(std::chrono::sys_days::max()));
    CHECK(show(schedule.next(WallTime::min()).value()).starts_with("1677-09-21"));
  }
}

TEST_CASE("a fixed time in a gap fires once as the gap ends") {
  check_in(new_york, "30 2 * * *", "2025-03-08 12:00-05", {"2025-03-09 03:00-04", "2025-03-10 02:30-04"});
  check_in(new_york, "0/15 2,3 * * *", "2025-03-09 01:59-05", {"2025-03-09 03:00-04", "2025-03-09 03:15-04"});
  check_in(new_york, "*/20 30 2 * * *", "2025-03-09 06:59:59.5",
           {"2025-03-09 03:00-04", "2025-03-10 02:30-04"});
  check_in("Australia/Lord_Howe", "10 2 * * *", "2024-10-05 12:00+10:30", {"2024-10-06 02:30+11"});
  check_in("Antarctica/Troll", "59 2 * * *", "2024-03-30 12:00", {"2024-03-31 03:00+02"});
  check_in("Pacific/Chatham", "50 2 * * *", "2024-09-28 12:00+12:45", {"2024-09-29 03:45+13:45"});
  check_in("America/Santiago", "@daily", "2024-09-07 12:00-04",
           {"2024-09-08 01:00-03", "2024-09-09 00:00-03"});
}

TEST_CASE("the day fields are tested on the skipped date") {
  // The clocks went from 23:00 on Saturday to midnight.
  check_in("America/Nuuk", "30 23 * * SAT", "2024-03-30 12:00-02", {"2024-03-31 00:00-01"});
  check_in("America/Nuuk", "30 23 * * SUN", "2024-03-30 12:00-02", {"2024-03-31 23:30-01"});
}

TEST_CASE("a wildcard loses the times in a gap") {
  check_in(new_york, "30 * * * *", "2025-03-09 01:30-05", {"2025-03-09 03:30-04"});
  check_in(new_york, "*/5 2 * * *", "2025-03-08 12:00-05", {"2025-03-10 02:00-04"});
}

TEST_CASE("a fixed time fires in the first pass of a repeat only") {
  check_in(new_york, "30 1 * * *", "2025-11-01 12:00-04", {"2025-11-02 01:30-04", "2025-11-03 01:30-05"});
  check_in(new_york, "30 1,2 * * *", "2025-11-02 01:10-05", {"2025-11-02 02:30-05"});
  check_in(new_york, "* 0-59 1-2 * * *", "2025-11-02 05:59:59", {"2025-11-02 02:00-05"});
}

TEST_CASE("a wildcard fires in both passes of a repeat") {
  check_in(new_york, "*/30 1 * * *", "2025-11-01 12:00-04",
           {"2025-11-02 01:00-04", "2025-11-02 01:30-04", "2025-11-02 01:00-05", "2025-11-02 01:30-05",
            "2025-11-03 01:00-05"});
  check_in(new_york, "*/60 1 2 11 *", "2261-11-01 12:00-04", {"2261-11-02 01:00-04", "never"});
}

TEST_CASE("a change of three hours or more treats a fixed time as a wildcard") {
  check_in("Pacific/Apia", "0 9 * * *", "2011-12-29 12:00-10", {"2011-12-31 09:00+14"});
  check_in("Antarctica/Casey", "0 3 * * *", "2009-10-17 12:00+08", {"2009-10-19 03:00+11"});
  check_in("Antarctica/Casey", "0 1 * * *", "2010-03-04 12:00+11",
           {"2010-03-05 01:00+11", "2010-03-05 01:00+08"});
}

TEST_CASE("a schedule describes itself") {
  const auto nightly = Schedule::parse("CRON_TZ=America/New_York 30 2 * * *", "Asia/Tokyo");
  CHECK(nightly.zone() == new_york);
  CHECK(nightly.fixed_time());
  CHECK_FALSE(nightly.period());
  CHECK(nightly.next_firing(at("2025-03-09"))->moved);
  CHECK_FALSE(nightly.next_firing(at("2025-03-10"))->moved);
  CHECK_FALSE(Schedule::parse("@hourly", "UTC").fixed_time());
}

// Columns: expression, zone, after, and "error", "never" or the next firings.
TEST_CASE("the cases of other implementations hold") {
  const char* folder = std::getenv("HOROLOG_TEST_DATA");
  if (folder == nullptr) skip("HOROLOG_TEST_DATA does not name a folder with cron-cases.tsv");
  std::ifstream file(std::filesystem::path(folder) / "cron-cases.tsv");
  std::string line;
  REQUIRE_MESSAGE(std::getline(file, line).good(), "cannot read cron-cases.tsv");
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    const Times row = split(line, '\t');
    REQUIRE(row.size() >= 4);
    if (row[3] == "error") {
      CAPTURE(line);
      CHECK_THROWS_AS((void)Schedule::parse(row[0], row[1]), cron::ParseError);
    } else {
      check_in(row[1], row[0], row[2], split(row[3], ','));
    }
  }
  CHECK(rows > 0);
  MESSAGE(rows, " rows");
}
