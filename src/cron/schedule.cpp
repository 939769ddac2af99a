#include <horolog/cron/schedule.hpp>

#include <string>
#include <utility>
#include <variant>

#include "cron/expression.hpp"
#include "cron/offset_changes.hpp"
#include "cron/zone.hpp"

namespace horolog::cron {
namespace {

using std::chrono::nanoseconds;

std::chrono::sys_seconds whole_seconds(Nanos time) noexcept {
  return std::chrono::sys_seconds(std::chrono::floor<std::chrono::seconds>(nanoseconds(time)));
}

std::optional<Firing> one_period_after(Nanos after, nanoseconds period) noexcept {
  // Rounded up where WallTime is coarser than nanoseconds, so that it stays strictly later.
  constexpr Nanos resolution = Duration(WallTime::duration(1)).nanos();
  const Nanos due = saturating_add(saturating_add(after, period.count()), resolution - 1);
  if (due == never) return std::nullopt;
  return Firing{.time = to_wall_time(due), .moved = false};
}

}  // namespace

struct Schedule::Parsed {
  Recurrence recurrence;
  cctz::time_zone zone;
  std::string zone_name;
};

Schedule::Schedule(std::shared_ptr<const Parsed> parsed) noexcept : parsed_(std::move(parsed)) {}

Schedule Schedule::parse(std::string_view expression, std::string_view zone) {
  const Expression parsed = parse_expression(expression);
  const bool local = !parsed.zone && zone.empty();
  Token name = parsed.zone.value_or(Token{zone});
  name.trim();
  return Schedule(std::make_shared<const Parsed>(
      Parsed{parsed.recurrence, local ? load_local_zone() : load_named_zone(name), std::string(name.text)}));
}

std::optional<WallTime> Schedule::next(AnyWallTime after) const noexcept {
  const auto firing = next_firing(after);
  return firing ? std::optional(firing->time) : std::nullopt;
}

std::optional<Firing> Schedule::next_firing(AnyWallTime after) const noexcept {
  const auto* pattern = std::get_if<Pattern>(&parsed_->recurrence);
  if (pattern == nullptr) return one_period_after(after.nanos(), *period());
  const auto found =
      first_occurrence(*pattern, parsed_->zone, whole_seconds(after.nanos()), whole_seconds(never));
  if (!found) return std::nullopt;
  return Firing{.time = found->time, .moved = found->moved};
}

std::string_view Schedule::zone() const noexcept { return parsed_->zone_name; }

std::optional<nanoseconds> Schedule::period() const noexcept {
  const auto* every = std::get_if<nanoseconds>(&parsed_->recurrence);
  return every != nullptr ? std::optional(*every) : std::nullopt;
}

bool Schedule::fixed_time() const noexcept {
  const auto* pattern = std::get_if<Pattern>(&parsed_->recurrence);
  return pattern != nullptr && pattern->fixed_time();
}

}  // namespace horolog::cron
