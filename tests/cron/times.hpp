// Times as text, so that cases and failures read as a calendar does.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include <horolog/cron/schedule.hpp>

#include "support/test.hpp"

namespace horolog::test {

inline absl::TimeZone zone_named(std::string_view name) {
  absl::TimeZone zone;
  REQUIRE(absl::LoadTimeZone(std::string(name), &zone));
  return zone;
}

// From "2026-03-08 03:00-04" or "2026-03-08 07:00:00.5"; with no offset it is UTC.
inline WallTime at(const std::string& text) {
  absl::Time time;
  for (const char* layout :
       {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez"}) {
    if (absl::ParseTime(layout, text, &time, nullptr)) return absl::ToChronoTime(time);
  }
  FAIL("not a time: ", text);
  return {};
}

inline std::string show(WallTime time, std::string_view zone = "UTC") {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*S%Ez", absl::FromChrono(time), zone_named(zone));
}

}  // namespace horolog::test
