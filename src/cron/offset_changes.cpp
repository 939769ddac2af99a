#include "cron/offset_changes.hpp"

namespace horolog::cron {
namespace {

using Lookup = absl::TimeZone::TimeInfo;

bool fires_once_through(const Pattern& pattern, const Lookup& change) noexcept {
  return pattern.fixed_time() &&
         absl::AbsDuration(change.post - change.pre) < absl::FromChrono(large_clock_change);
}

// The first match from the local time `from` on that occurs later than `after`.
std::optional<Occurrence> search(const Pattern& pattern, const Zone& zone, absl::CivilSecond from,
                                 absl::Time after, absl::Time until) noexcept {
  while (const auto match = pattern.first_from(from)) {
    const Lookup found = zone.lookup(*match);
    if (found.kind == Lookup::SKIPPED) {
      if (fires_once_through(pattern, found)) return Occurrence{.time = found.trans, .moved = true};
      if (found.trans > until) break;  // a pattern may match nothing but skipped times
      from = zone.local_time(found.trans);
    } else if (found.pre > after) {
      return Occurrence{found.pre};
    } else if (fires_once_through(pattern, found)) {
      from = *match + absl::ToInt64Seconds(found.trans - found.pre);  // the end of the repeat
    } else {
      return Occurrence{found.post};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Occurrence> first_occurrence(const Pattern& pattern, const Zone& zone, absl::Time after,
                                           absl::Time until) noexcept {
  const absl::CivilSecond local = zone.local_time(after);
  auto first = search(pattern, zone, local + 1, after, until);

  // From the first pass of a repeat, earlier local times are still to come.
  const Lookup here = zone.lookup(local);
  const bool in_first_pass = here.kind == Lookup::REPEATED && after < here.trans;
  if (in_first_pass && (!first || first->time >= here.trans)) {
    first = search(pattern, zone, zone.local_time(here.trans), here.trans - absl::Seconds(1), until);
  }
  return first && first->time <= until ? first : std::nullopt;
}

}  // namespace horolog::cron
