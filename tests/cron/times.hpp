// Times as text, so that cases and failures read as a calendar does.
#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <string_view>

#include <horolog/cron/schedule.hpp>

#include "support/test.hpp"

namespace horolog::test {

inline cctz::time_zone zone_named(std::string_view name) {
  cctz::time_zone zone;
  REQUIRE(cctz::load_time_zone(std::string(name), &zone));
  return zone;
}

// From "2026-03-08 03:00-04" or "2026-03-08 07:00:00.5"; with no offset it is UTC.
inline WallTime at(const std::string& text) {
  WallTime time;
  for (const char* layout :
       {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez"}) {
    if (cctz::parse(layout, text, cctz::utc_time_zone(), &time)) return time;
  }
  FAIL("not a time: ", text);
  return time;
}

inline std::string show(WallTime time, std::string_view zone = "UTC") {
  return cctz::format("%Y-%m-%dT%H:%M:%E*S%Ez", time, zone_named(zone));
}

}  // namespace horolog::test
