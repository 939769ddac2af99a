#include <cstdlib>
#include <string>
#include <vector>

#include <horolog/cron/schedule.hpp>

#include "cron/surroundings.hpp"
#include "support/test.hpp"

namespace {

std::string words_of(const char* expression) {
  return horolog::cron::Schedule::parse(expression, "UTC").describe();
}

void check_warns(const char* expression, const std::string& part) {
  const auto warnings = horolog::cron::Schedule::parse(expression, "UTC").warnings();
  INFO(std::string(expression));
  REQUIRE(warnings.size() == 1);
  CHECK_MESSAGE(warnings[0].find(part) != std::string::npos, warnings[0]);
}

}  // namespace

TEST_CASE("a schedule keeps its expression") {
  CHECK(horolog::cron::Schedule::parse("TZ=JST-9 30 2 * * *").expression() == "TZ=JST-9 30 2 * * *");
}

TEST_CASE("times of day in words") {
  CHECK(words_of("30 2 * * *") == "at 02:30, every day");
  CHECK(words_of("0 */12 * * *") == "at 00:00 and 12:00, every day");
  CHECK(words_of("15 30 2 * * *") == "at 02:30:15, every day");
  CHECK(words_of("* * * * *") == "every minute");
  CHECK(words_of("*/15 * * * *") == "every 15 minutes");
  CHECK(words_of("0,15,30,45 * * * *") == "every 15 minutes");
  CHECK(words_of("*/45 * * * *") == "at minutes 0 and 45 of every hour");
  CHECK(words_of("09,39 * * * *") == "at minutes 9 and 39 of every hour");
  CHECK(words_of("@hourly") == "every hour");
  CHECK(words_of("7 * * * *") == "at minute 7 of every hour");
  CHECK(words_of("0 */2 * * *") == "every 2 hours");
  CHECK(words_of("18 */3 * * *") == "every 3 hours from 00:18 to 21:18");
  CHECK(words_of("0 */5 * * *") == "every 5 hours from 00:00 to 20:00");
  CHECK(words_of("30 7-23 * * *") == "every hour from 07:30 to 23:30");
  CHECK(words_of("*/15 9-17 * * *") == "every 15 minutes from 09:00 to 17:45");
  CHECK(words_of("*/5 1,3,9-12 * * *") == "every 5 minutes in hours 1, 3 and 9 to 12");
  CHECK(words_of("5-10 */2 * * *") == "at minutes 5 to 10 of every 2nd hour");
  CHECK(words_of("* * * * * *") == "every second");
  CHECK(words_of("*/10 * 2 * * *") == "every 10 seconds from 02:00:00 to 02:59:50");
  CHECK(words_of("30 * * * * *") == "at second 30 of every minute");
  CHECK(words_of("30 */5 9-17 * * *") == "at second 30 of every 5th minute of hours 9 to 17");
  CHECK(words_of("*/10 5 * * * *") == "every 10 seconds of minute 5 of every hour");
}

TEST_CASE("days and years in words") {
  CHECK(words_of("30 2 * * MON-FRI") == "at 02:30, Monday to Friday");
  CHECK(words_of("0 9 * * 0,6") == "at 09:00, on Saturday and Sunday");
  CHECK(words_of("0 9 * * 0-4") == "at 09:00, Sunday to Thursday");
  CHECK(words_of("0 9 * * FRI-SUN") == "at 09:00, Friday to Sunday");
  CHECK(words_of("@weekly") == "at 00:00, on Sunday");
  CHECK(words_of("@yearly") == "at 00:00, on the 1st of January");
  CHECK(words_of("0 0 2,11,23 * *") == "at 00:00, on the 2nd, 11th and 23rd of the month");
  CHECK(words_of("0 0 * JUN-AUG *") == "at 00:00, every day in June to August");
  CHECK(words_of("0 0 L,L-2 * *") == "at 00:00, on the last day and 3rd last day of the month");
  CHECK(words_of("0 0 15W,LW 1,7 *") ==
        "at 00:00, on the weekday nearest the 15th and last weekday of January and July");
  CHECK(words_of("0 0 * * MON#1,FRIL") == "at 00:00, on the first Monday and the last Friday of the month");
  CHECK(words_of("0 0 1-7 * MON") == "at 00:00, on the 1st to 7th of the month and also on Monday");
  CHECK(words_of("0 0 1-31 * MON") == "at 00:00, every day");
  CHECK(words_of("0 0 */2 3 MON,THU") ==
        "at 00:00, on the 1st, 3rd and so on up to the 31st of the month if that is Monday or Thursday, in "
        "March");
  CHECK(words_of("0 15 10 ? * 6L 2027-2030") == "at 10:15, on the last Friday of the month, in 2027 to 2030");
  CHECK(words_of("cron(0 0 1 1 ? 2030/10)") ==
        "at 00:00, on the 1st of January, every 10 years from 2030 to 2190");
}

TEST_CASE("periods in words") {
  CHECK(words_of("@every 60m") == "every hour");
  CHECK(words_of("@every 1.5h") == "every 1 hour 30 minutes");
  CHECK(words_of("@every 2d250ms") == "every 2 days 250 milliseconds");
}

TEST_CASE("the classic slips draw a warning that says what to write") {
  check_warns("* 2 * * *", "60 times in each hour");
  check_warns("* */2 * * *", "60 times in each hour");
  check_warns("* */5 * * * *", "60 times in each minute");
  check_warns("* * * * SUN", "all 1440 minutes");
  check_warns("* * 1 * *", "all 1440 minutes");
  check_warns("*/45 * * * *", "one gap is 15 minutes; for an even pace, use @every 45m");
  check_warns("3/7 * * * * *", "one gap is 4 seconds");
  check_warns("0 */5 * * *", "one gap is 4 hours");
  check_warns("0 0 */2 * *", "@every 2d");
  check_warns("0 0 1 */5 *", "one gap is 2 months");
  check_warns("0 0 1 */18 *", "matches once in each");
  check_warns("0 0 * * */2", "one gap is 1 day;");
  check_warns("0 0 1-7 * MON", "use * as the day and MON#1");
  check_warns("0 0 15-21 * 5", "FRI#3");
  check_warns("0 0 13 * FRI", "either one is enough");
  check_warns("0 0 1-31 * MON", "every day");
  check_warns("0 0 30 2 *", "never runs");
  check_warns("0 0 31 * *", "use L");
  check_warns("CRON_TZ=EST 0 9 * * *", "EST has no summer time");
  check_warns("TZ=PST8 0 9 * * *", "America/Los_Angeles");
  check_warns("CRON_TZ=Etc/GMT+5 0 9 * * *", "behind UTC");

  const horolog::test::Setting zone("TZ", "EST");
  CHECK(horolog::cron::Schedule::parse("@daily").warnings().size() == 1);
}

TEST_CASE("ordinary schedules draw no warning") {
  for (const std::string expression :
       {"* * * * *", "* * * * * *", "* 9-17 * * *", "* * * * MON-FRI", "*/15 * * * *", "0,45 * * * *",
        "5-55/10 * * * *", "0 */6 * * *", "0 0 1 */3 *", "0 0 29 2 *", "0 0 31 1,3 *", "0 0 15,31 * *",
        "0 0 L * *", "0 0 * * MON#1", "@daily", "@every 45m", "CRON_TZ=America/New_York 30 2 * * *",
        "CRON_TZ=Etc/GMT+0 @daily"}) {
    CHECK_MESSAGE(horolog::cron::Schedule::parse(expression, "UTC").warnings().empty(), expression);
  }
}
