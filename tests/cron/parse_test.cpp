// What parsing accepts, and what it says about the rest.

#include <filesystem>
#include <string>

#include "cron/surroundings.hpp"
#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;
using cron::Field;
using cron::ParseError;
using cron::Schedule;

namespace {

ParseError error_of(std::string_view expression, std::string_view zone = "UTC") {
  try {
    (void)Schedule::parse(expression, zone);
  } catch (const ParseError& error) {
    return error;
  }
  return {Field::expression, 0, "it was accepted"};
}

void refused(const std::string& expression, Field field, std::size_t column, const std::string& words,
             std::string_view zone = "UTC") {
  const ParseError error = error_of(expression, zone);
  const std::string message = error.what();
  INFO(expression, " gave: ", message);
  CHECK(error.field() == field);
  CHECK(error.column() == column);
  CHECK_MESSAGE(message.find(words) != std::string::npos, "expected: ", words);
}

void zone_refused(std::string_view zone, const std::string& words) {
  refused("@daily", Field::zone, 0, words, zone);
}

std::string first_firing(std::string_view expression, std::string_view zone) {
  return show(Schedule::parse(expression, zone).next(at("2025-01-01")).value());
}

std::chrono::nanoseconds period_of(const std::string& text) {
  return Schedule::parse("@every " + text, "UTC").period().value();
}

}  // namespace

TEST_CASE("an error gives the field and the column and the cause and what is valid") {
  CHECK(std::string(error_of("0  24 * * *").what()) ==
        "hour field, column 4: \"24\" is out of range; use 0-23");
}

TEST_CASE("expressions as people type them mean what clean ones do") {
  for (const std::string typed :
       {"5 4 * MAR-MAY SAT", "  5   4 * mar-May sat ", "\t5\t4 \t*\t3-5\t6\r\n", "05 004 ? 03-5 Sat\n",
        "0 5 4 * MAR,APR,MAY 6\r", " cron_tz=UTC\t5 4 * 3-5 6", "5 4 * march-MAY Saturday",
        "5 4 * March,april saturday#1", "\ufeff5 4 * 3 6", " Cron ( 5\t4 ? mar 7 * )\r\n"}) {
    CAPTURE(typed);
    CHECK(first_firing(typed, "UTC") == "2025-03-01T04:05:00+00:00");
  }
  CHECK(first_firing("@Daily\r\n", " Asia/Tokyo\n") == "2025-01-01T15:00:00+00:00");
}

TEST_CASE("a bad value names its field") {
  refused("60 * * * * *", Field::second, 1, "use 0-59");
  refused("1,2,60 * * * *", Field::minute, 5, "out of range");
  refused("18446744073709551617 * * * *", Field::minute, 1, "out of range");
  refused("* * 0 * *", Field::day_of_month, 5, "use 1-31");
  refused("* * * 1-13 *", Field::month, 9, "use 1-12 or JAN-DEC");
  refused("* * * * 8", Field::weekday, 9, "use 0-7 or SUN-SAT");
  refused("* * * JANU *", Field::month, 7, "\"JANU\" is not a valid value");
  refused("* * * MON *", Field::month, 7, "not a valid value");
  refused("+5 * * * *", Field::minute, 1, "not a valid value");
  refused("-5 * * * *", Field::minute, 1, "sign");
  refused("5x * * * *", Field::minute, 1, "not a valid value");
  refused("H * * * *", Field::minute, 1, "not supported");
  refused("0~30 * * * *", Field::minute, 1, "not supported");
}

TEST_CASE("a bad list or range or step is refused") {
  refused("1,,2 * * * *", Field::minute, 3, "a list item is empty");
  refused("1, 2 * * * *", Field::second, 3, "without blanks");
  refused("0 1, 2, 3 * * *", Field::expression, 3, "without blanks");
  refused("0 9 * * MON, FRI", Field::expression, 9, "without blanks");
  refused("1- * * * *", Field::minute, 3, "a value is missing");
  refused("1-2-3 * * * *", Field::minute, 3, "not a valid value");
  refused("*-5 * * * *", Field::minute, 1, "not a valid value");
  refused("0 22-2 * * *", Field::hour, 3, "use 22-23,0-2");
  refused("0 0 * NOV-FEB *", Field::month, 7, "use 11-12,1-2");
  refused("0 0 * * SAT-MON", Field::weekday, 9, "runs backwards");
  refused("*/0 * * * *", Field::minute, 3, "from 1 up");
  refused("*/ * * * *", Field::minute, 3, "the step is missing");
  refused("*/2/2 * * * *", Field::minute, 3, "not a step");
  refused("* * * */FEB *", Field::month, 9, "not a step");
}

TEST_CASE("a step that would have to carry over suggests a period") {
  refused("*/90 * * * *", Field::minute, 3, "@every 90m");
  refused("5/61 * * * * *", Field::second, 3, "@every 61s");
  refused("0 0-23/25 * * *", Field::hour, 8, "@every 25h");
  refused("0 0/90 * * * ? *", Field::minute, 5, "@every 90m");
  refused("cron(0 */36 * * ? *)", Field::hour, 10, "@every 36h");
  refused("*/99999999999999999999 * * * *", Field::minute, 3, "is above 60");
  CHECK(first_firing("*/60 */60 */24 * * *", "UTC") == "2025-01-02T00:00:00+00:00");
}

TEST_CASE("a numbered weekday that Quartz and Spring read differently is refused with both names") {
  refused("0 15 10 ? * 6L", Field::weekday, 13,
          R"("SATL" if it is from Spring or cron, or "FRIL" if it is from Quartz)");
  refused("0 0 9 ? * 2-6", Field::weekday, 11, R"("TUE-SAT" if it is from Spring or cron, or "MON-FRI")");
  refused("0 0 9 ? * MON,7#3,1/2", Field::weekday, 11,
          R"("MON,SUN#3,MON/2" if it is from Spring or cron, or "MON,SAT#3,SUN/2")");
  refused("0 0 9 ? * 0-7", Field::weekday, 11,
          R"("SUN-SAT" if it is from Spring or cron, since Quartz has no day 0)");
  refused("0 0 9 ? * 8", Field::weekday, 11, "out of range");
  for (const char* clear : {"0 0 9 ? * FRI#1", "0 0 9 ? * */5", "0 0 9 * * 5", "0 9 ? * 5"}) {
    CHECK(first_firing(clear, "UTC") == "2025-01-03T09:00:00+00:00");
  }
}

TEST_CASE("faults in the forms with a year are named") {
  refused("0 0 12 * * ? 27", Field::year, 14, "1970-2199");
  refused("0 0 12 * * ? 2200", Field::year, 14, "out of range");
  refused("0 0 12 * * ? 2030-2027", Field::year, 14, "runs backwards");
  refused("0 12 ? * * MON", Field::year, 12, "end with the year");
  refused("0 0 12 ? * 0 *", Field::weekday, 12, "1-7 from Sunday");
  refused("0 0 12 ? * FRY *", Field::weekday, 12, "not a valid value");
  refused("0 0 12 13 * FRI *", Field::weekday, 13, "not both");
  refused("0 9 * * MON-FRI *", Field::expression, 17, "for AWS's form");
  refused("0 9 * * * 2027", Field::expression, 11, "for AWS's form");
  refused("0 24 * * ? *", Field::hour, 3, "out of range");
  refused("cron(0 2 * * *)", Field::expression, 6, "there are 5 fields; AWS's cron(...) has 6");
  refused("cron()", Field::expression, 6, "there are 0 fields");
  refused("cron(0 2 * * ? *", Field::expression, 17, "must be closed");
  refused("0 0 12 * * ? * backup", Field::expression, 16, "crontab line");
}

TEST_CASE("a form that is not read is named") {
  for (const char* systemd : {"*-*-* 02:00:00", "Mon..Fri 09:00", "Sat,Sun *-*-1..7 18:00 UTC", "*:0/15",
                              "daily", "2027-03-05", "*-01", "OnCalendar=weekly"}) {
    refused(systemd, Field::expression, 1, "systemd calendar expression");
  }
  refused("rate(5 minutes)", Field::expression, 1, "AWS rate expression; use @every");
  refused("\"0 2 * * *\"", Field::expression, 1, "leave the quotes out");
}

TEST_CASE("the special day forms stand alone") {
  refused("? * * * *", Field::minute, 1, "whole day of month or weekday field");
  refused("* * ?,1 * *", Field::day_of_month, 5, "whole");
  refused("* * * * ?/2", Field::weekday, 9, "whole");
  for (const std::string day :
       {"L-0", "L-31", "L-2W", "L-2/2", "L/2", "1-L", "W", "32W", "1-5W", "5W/2", "5L", "5#1"}) {
    CAPTURE(day);
    CHECK(error_of("0 0 " + day + " * *").field() == Field::day_of_month);
  }
  for (const std::string day :
       {"L", "8L", "1-5L", "5L/2", "5L-6", "5#0", "5#6", "5#", "#1", "1-5#2", "5#1/2", "5W"}) {
    CAPTURE(day);
    CHECK(error_of("0 0 * * " + day).field() == Field::weekday);
  }
}

TEST_CASE("a wrong number of fields is explained") {
  refused("", Field::expression, 1, "the schedule is missing");
  refused("* * * *", Field::expression, 8, "there are 4 fields; use 5");
  refused("* * * * * * * *", Field::expression, 15, "there are 8 fields; use 5");
}

TEST_CASE("a pasted crontab line is recognised") {
  refused("30 2 31 * * /usr/bin/backup", Field::weekday, 13, "crontab line, leave it out");
  refused("30 2 * * * root backup --all", Field::expression, 12, "crontab line, leave it out");
  refused("0 30 2 * * MON ./backup", Field::expression, 16, "crontab line");
  refused("30 2 * * * # nightly", Field::expression, 12, "comment");
  refused("@daily backup", Field::expression, 8, "crontab line");
  refused("@every 1h backup", Field::expression, 11, "crontab line");
  refused("MAILTO=me", Field::expression, 1, "is a setting");
}

TEST_CASE("characters that only look right are pointed out") {
  refused("0\u00a00 * * *", Field::expression, 2, "\\xC2");
  refused("0 9 * * 1\u20135", Field::expression, 10, "not printable ASCII");
  refused(std::string("* * * * *\0", 10), Field::expression, 10, "\\x00");
  refused("@daily\n@hourly", Field::expression, 7, "line break");
}

TEST_CASE("an @ name must have a next time") {
  refused("@reboot", Field::expression, 1, "@reboot has no next time");
  refused("@nightly", Field::expression, 1, "@midnight");
}

TEST_CASE("a period is exact") {
  CHECK(period_of("1h30m") == 90min);
  CHECK(period_of("1d") == 24h);
  CHECK(period_of("1.5d12h") == 48h);
  CHECK(period_of("1D1H30M5S") == 25h + 30min + 5s);
  CHECK(period_of("1.5h") == 90min);
  CHECK(period_of(".25s0h") == 250ms);
  CHECK(period_of("1h2m3s4ms5us6ns") == 1h + 2min + 3s + 4ms + 5us + 6ns);
  CHECK(period_of("0.1000000000000000000000000s") == 100ms);
  CHECK(period_of("2562047.0000000000025h") == 2562047h + 9ns);
}

TEST_CASE("a bad period is refused") {
  refused("@every", Field::period, 7, "the period is missing");
  refused("@every 90", Field::period, 10, "a unit is missing");
  refused("@every 1w", Field::period, 9, "d, h, m, s, ms, us or ns");
  refused("@every 1M", Field::period, 9, "could be months");
  refused("@every -1s", Field::period, 8, "does not begin with a number");
  refused("@every 1h 30m", Field::period, 11, "one word");
  refused("@every 0h0s", Field::period, 8, "above zero");
  refused("@every 1.5ns", Field::period, 10, "whole number of nanoseconds");
  refused("@every 2562048h", Field::period, 8, "292 years");
  refused("@every 2562047h2562047h", Field::period, 8, "292 years");
  refused("@every 99999999999999999999ns", Field::period, 8, "292 years");
}

TEST_CASE("an expression may be 4 KiB long and no longer") {
  std::string expression = "@daily";
  expression.resize(4096, ' ');
  CHECK(first_firing(expression, "UTC") == "2025-01-02T00:00:00+00:00");
  refused(expression + ' ', Field::expression, 4097, "at most 4096");
}

TEST_CASE("a zone prefix overrides the caller's zone") {
  CHECK(first_firing("CRON_TZ=Asia/Tokyo @daily", "Europe/Rome") == "2025-01-01T15:00:00+00:00");
  CHECK(first_firing("TZ=Etc/GMT+5 0 0 * * *", "") == "2025-01-01T05:00:00+00:00");
  refused("TZ= @daily", Field::zone, 4, "the name is empty");
  refused("CRON_TZ=Mars/Olympus @every 1h", Field::zone, 9, "\"Mars/Olympus\" is unknown");
  refused("TZ=UTC", Field::expression, 7, "the schedule is missing");
  refused("TZ=UTC TZ=UTC @daily", Field::expression, 8, "a single leading");
}

TEST_CASE("a misspelt zone is refused with its right spelling") {
  if (std::filesystem::exists(installed_database() / "america")) {  // as on Windows and macOS
    CHECK(first_firing("@daily", "america/new_york") == first_firing("@daily", "America/New_York"));
  } else {
    zone_refused("america/new_york", "use \"America/New_York\"");
    zone_refused("utc", "use \"UTC\"");
  }
  zone_refused("America/New York", "use \"America/New_York\"");
  for (const char* zone : {"Europe", "Europe/", "+02:00", "leapseconds", " ", "\xff"}) {
    zone_refused(zone, "such as Europe/Berlin");
  }
  CHECK(std::string(error_of("@daily", std::string(100'000, 'x')).what()).size() < 200);
}

TEST_CASE("a zone name stays within the database") {
  namespace fs = std::filesystem;
  const ScratchFolder folder("zones");
  const fs::path& root = folder.path;
  const fs::path original = installed_database();
  fs::create_directories(root / "database/Area");
  fs::copy_file(original / "Asia/Tokyo", root / "database/Inside");
  fs::copy_file(original / "Asia/Tokyo", root / "Outside");
  fs::copy_file(root / "Outside", root / "database/localtime");
  const Setting database("TZDIR", (root / "database").string());

  CHECK(first_firing("@daily", "Inside") == "2025-01-01T15:00:00+00:00");
  const std::string outside = (root / "Outside").string();
  for (const std::string& zone : std::initializer_list<std::string>{outside,
                                                                    "file:" + outside,
                                                                    "../Outside",
                                                                    "Area/../../Outside",
                                                                    "localtime",
                                                                    "libc:UTC",
                                                                    {"Inside\0x", 8}}) {
    zone_refused(zone, "is unknown");
  }

  fs::remove_all(root);
  zone_refused("Europe/Oslo", "install tzdata");
  CHECK(first_firing("@daily", "UTC") == "2025-01-02T00:00:00+00:00");
}

TEST_CASE("the local zone follows TZ and an unknown one is not UTC") {
  for (const char* tokyo : {"Asia/Tokyo", ":Asia/Tokyo"}) {
    const Setting zone("TZ", tokyo);
    CHECK(first_firing("@daily", "") == "2025-01-01T15:00:00+00:00");
  }
  for (const char* utc : {"", "UTC", "UTC0", "Etc/UTC"}) {
    const Setting zone("TZ", utc);
    if (std::getenv("TZ") == nullptr) continue;  // Windows has no empty variables
    CHECK(first_firing("@daily", "") == "2025-01-02T00:00:00+00:00");
  }
  const Setting unknown("TZ", "Asia/Tokio");
  zone_refused("", "the TZ variable holds \"Asia/Tokio\"");
  const Setting none("TZ", std::nullopt);
  CHECK(Schedule::parse("@daily").zone().empty());
}
