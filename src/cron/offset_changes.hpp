// Turns a pattern of local times into instants, across the gaps and repeats of a zone.
//
//                          wildcard               fixed-time
//   gap under 3 hours      its times are lost     fires once, as the gap ends
//   repeat under 3 hours   fires in both passes   fires in the first pass only
//   3 hours or more        as above               as wildcard
#pragma once

#include <absl/time/time.h>

#include <chrono>
#include <optional>

#include "cron/pattern.hpp"
#include "cron/zone.hpp"

namespace horolog::cron {

// A change of the clock this large is a correction or a move across the date line, not daylight saving.
inline constexpr std::chrono::hours large_clock_change{3};

struct Occurrence {
  absl::Time time;
  bool moved = false;
};

// The earliest one in (after, until]. Both are whole seconds.
[[nodiscard]] std::optional<Occurrence> first_occurrence(const Pattern& pattern, const Zone& zone,
                                                         absl::Time after, absl::Time until) noexcept;

}  // namespace horolog::cron
