#include <horolog/cron/schedule.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "cron/expression.hpp"
#include "cron/offset_changes.hpp"
#include "cron/slips.hpp"
#include "cron/words.hpp"
#include "cron/zone_loader.hpp"

namespace horolog::cron {
namespace {

using std::chrono::nanoseconds;

using Matcher = std::variant<Pattern, nanoseconds>;

Matcher matcher_of(const Recurrence& recurrence) {
  if (const auto* fields = std::get_if<Fields>(&recurrence)) return Pattern(*fields);
  return std::get<nanoseconds>(recurrence);
}

absl::Time whole_seconds(Nanos time) noexcept {
  return absl::FromUnixSeconds(std::chrono::floor<std::chrono::seconds>(nanoseconds(time)).count());
}

WallTime wall_time_of(absl::Time time) noexcept {
  return WallTime(std::chrono::seconds(absl::ToUnixSeconds(time)));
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
  Matcher recurrence;
  Zone zone;
  std::string zone_name;
  std::string expression;
};

Schedule::Schedule(std::shared_ptr<const Parsed> parsed) noexcept : parsed_(std::move(parsed)) {}

Schedule Schedule::parse(std::string_view expression, std::string_view zone) {
  const Expression parsed = parse_expression(expression);
  Token name = parsed.zone.value_or(Token{zone});
  name.trim();
  const Zone rules = parsed.zone    ? load_prefix_zone(name)
                     : zone.empty() ? load_local_zone()
                                    : load_named_zone(name);
  return Schedule(std::make_shared<const Parsed>(
      Parsed{matcher_of(parsed.recurrence), rules, std::string(name.text), std::string(expression)}));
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
  return Firing{.time = wall_time_of(found->time), .moved = found->moved};
}

std::chrono::seconds Schedule::utc_offset(AnyWallTime time) const noexcept {
  return parsed_->zone.offset_at(whole_seconds(time.nanos()));
}

std::optional<Firing> Schedule::from_local(std::chrono::local_seconds time) const noexcept {
  constexpr std::int64_t beyond_wall_time = std::int64_t{1} << 34;  // keeps the sum below from overflowing
  const std::int64_t count =
      std::clamp<std::int64_t>(time.time_since_epoch().count(), -beyond_wall_time, beyond_wall_time);
  const auto found = parsed_->zone.lookup(absl::CivilSecond(1970) + count);
  const bool skipped = found.kind == absl::TimeZone::TimeInfo::SKIPPED;
  const absl::Time instant = skipped ? found.trans : found.pre;
  if (instant <= whole_seconds(long_ago) || instant > whole_seconds(never)) return std::nullopt;
  return Firing{.time = wall_time_of(instant), .moved = skipped};
}

std::string_view Schedule::zone() const noexcept { return parsed_->zone_name; }

std::string_view Schedule::expression() const noexcept { return parsed_->expression; }

// These two parse the text again, which keeps the many schedules that are never explained small.
std::string Schedule::describe() const { return in_words(parse_expression(expression()).recurrence); }

std::vector<std::string> Schedule::warnings() const {
  const Recurrence recurrence = parse_expression(expression()).recurrence;
  const auto* fields = std::get_if<Fields>(&recurrence);
  if (fields == nullptr) return {};
  return find_slips(*fields, zone().empty() ? local_zone_variable() : zone());
}

std::optional<nanoseconds> Schedule::period() const noexcept {
  const auto* every = std::get_if<nanoseconds>(&parsed_->recurrence);
  return every != nullptr ? std::optional(*every) : std::nullopt;
}

bool Schedule::fixed_time() const noexcept {
  const auto* pattern = std::get_if<Pattern>(&parsed_->recurrence);
  return pattern != nullptr && pattern->fixed_time();
}

}  // namespace horolog::cron
