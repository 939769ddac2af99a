#include "cron/offset_changes.hpp"

namespace horolog::cron {
namespace {

using Lookup = cctz::time_zone::civil_lookup;
using std::chrono::sys_seconds;

bool fires_once_through(const Pattern& pattern, const Lookup& change) noexcept {
  return pattern.fixed_time() && std::chrono::abs(change.post - change.pre) < large_clock_change;
}

// The first match from the local time `from` on that occurs later than `after`.
std::optional<Occurrence> search(const Pattern& pattern, cctz::time_zone zone, cctz::civil_second from,
                                 sys_seconds after, sys_seconds until) noexcept {
  while (const auto match = pattern.first_from(from)) {
    const Lookup found = zone.lookup(*match);
    if (found.kind == Lookup::SKIPPED) {
      if (fires_once_through(pattern, found)) return Occurrence{.time = found.trans, .moved = true};
      if (found.trans > until) break;  // a pattern may match nothing but skipped times
      from = cctz::convert(found.trans, zone);
    } else if (found.pre > after) {
      return Occurrence{found.pre};
    } else if (fires_once_through(pattern, found)) {
      from = *match + (found.trans - found.pre).count();  // the end of the repeat
    } else {
      return Occurrence{found.post};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Occurrence> first_occurrence(const Pattern& pattern, cctz::time_zone zone, sys_seconds after,
                                           sys_seconds until) noexcept {
  const cctz::civil_second local = cctz::convert(after, zone);
  auto first = search(pattern, zone, local + 1, after, until);

  // From the first pass of a repeat, earlier local times are still to come.
  const Lookup here = zone.lookup(local);
  const bool in_first_pass = here.kind == Lookup::REPEATED && after < here.trans;
  if (in_first_pass && (!first || first->time >= here.trans)) {
    first =
        search(pattern, zone, cctz::convert(here.trans, zone), here.trans - std::chrono::seconds(1), until);
  }
  return first && first->time <= until ? first : std::nullopt;
}

}  // namespace horolog::cron
