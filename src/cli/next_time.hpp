// Times as `horolog next` reads and prints them.
#pragma once

#include <cctz/time_zone.h>

#include <string>

#include <horolog/time/duration.hpp>

namespace horolog::cli {

struct GivenTime {
  WallTime time;
  bool skipped = false;  // the zone has no such local time, and `time` is the end of the gap
};

// ISO 8601 with an offset, or a local date or time; a repeated local time means its first pass.
// Throws std::invalid_argument.
[[nodiscard]] GivenTime parse_time(const std::string& text, cctz::time_zone zone, WallTime now);

// As 2026-03-08T03:00:00-04:00.
[[nodiscard]] std::string format_time(WallTime time, cctz::time_zone zone);

// The two largest units, as "2d 3h".
[[nodiscard]] std::string format_distance(WallTime from, WallTime to);

}  // namespace horolog::cli
