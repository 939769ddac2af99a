// The local zone against Windows' own conversion.

#include <windows.h>

#include <chrono>
#include <optional>

#include "cron/surroundings.hpp"
#include "cron/times.hpp"

using namespace horolog;
using namespace horolog::test;

TEST_CASE("without TZ a schedule keeps the time of the system's zone") {
  const Setting no_variable("TZ", std::nullopt);
  const Setting no_files("TZDIR", "nowhere");
  const auto schedule = cron::Schedule::parse("@daily");
  TIME_ZONE_INFORMATION zone{};
  REQUIRE(::GetTimeZoneInformation(&zone) != TIME_ZONE_ID_INVALID);

  // A second past each half hour, since Windows makes a change at midnight a millisecond before it.
  for (absl::CivilSecond utc(2027, 1, 1, 0, 0, 1); utc.year() == 2027; utc += 1800) {
    const auto word = [](auto number) { return static_cast<WORD>(number); };
    const SYSTEMTIME given{word(utc.year()), word(utc.month()),  0, word(utc.day()),
                           word(utc.hour()), word(utc.minute()), 1, 0};
    SYSTEMTIME shown{};
    REQUIRE(::SystemTimeToTzSpecificLocalTime(&zone, &given, &shown));
    const absl::CivilSecond local(shown.wYear, shown.wMonth, shown.wDay, shown.wHour, shown.wMinute,
                                  shown.wSecond);
    const WallTime time = absl::ToChronoTime(absl::FromCivil(utc, absl::UTCTimeZone()));
    CAPTURE(utc);
    REQUIRE(schedule.utc_offset(time) == std::chrono::seconds(local - utc));
  }
}
