#include "next_time.hpp"

#include <array>
#include <cctype>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

namespace horolog::cli {
namespace {

using namespace std::chrono;

// The date and the time of day, in ISO 8601's extended and basic forms. A blank matches any run of blanks.
constexpr std::array layouts{"%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%d %H:%M:%E*S",
                             "%E4Y-%m-%d %H:%M", "%E4Y%m%dT%H%M%E*S"};

// Text without an offset is read as UTC.
std::optional<WallTime> read(const std::string& layout, const std::string& text) {
  // Whole seconds first, since a far year would overflow WallTime.
  sys_seconds whole;
  if (!cctz::parse(layout, text, cctz::utc_time_zone(), &whole)) return std::nullopt;
  if (whole < sys_days(1678y / January / 1) || whole >= sys_days(2262y / January / 1)) {
    throw std::invalid_argument("--after: \"" + text + "\" is out of range; use a year from 1678 to 2261");
  }
  WallTime time;
  cctz::parse(layout, text, cctz::utc_time_zone(), &time);
  return time;
}

GivenTime as_local(WallTime read_as_utc, cctz::time_zone zone) {
  const auto found = zone.lookup(cctz::convert(read_as_utc, cctz::utc_time_zone()));
  if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return {.time = found.trans, .skipped = true};
  return {found.pre + (read_as_utc - floor<seconds>(read_as_utc))};
}

}  // namespace

GivenTime parse_time(const std::string& text, cctz::time_zone zone, WallTime now) {
  std::string upper = text;
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  // A time of day alone is read once today's date is put before it.
  for (const std::string& candidate : {upper, cctz::format("%Y-%m-%d ", now, zone) + upper}) {
    for (const std::string layout : layouts) {
      if (const auto local = read(layout, candidate)) return as_local(*local, zone);
      if (const auto exact = read(layout + " %E*z", candidate)) return {*exact};
    }
  }
  if (const auto midnight = read("%E4Y-%m-%d", text)) return as_local(*midnight, zone);
  throw std::invalid_argument("--after: \"" + text +
                              "\" is not a valid time; use 2026-03-08T02:30:00-05:00, or a local "
                              "2026-03-08T02:30, 2026-03-08 or 02:30");
}

std::string format_time(WallTime time, cctz::time_zone zone) {
  // Some offsets had seconds until 1972; leaving them out would name another instant.
  const bool whole_minutes = zone.lookup(time).offset % 60 == 0;
  return cctz::format(whole_minutes ? "%Y-%m-%dT%H:%M:%E*S%Ez" : "%Y-%m-%dT%H:%M:%E*S%E*z", time, zone);
}

std::string format_distance(WallTime from, WallTime to) {
  constexpr std::array<std::pair<nanoseconds, const char*>, 7> units{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}, {1ns, "ns"}}};
  // Unsigned, because two times can lie further apart than a signed span reaches.
  auto left = static_cast<std::uint64_t>(AnyWallTime(to).nanos()) -
              static_cast<std::uint64_t>(AnyWallTime(from).nanos());
  std::string text;
  for (const auto& [unit, symbol] : units) {
    const bool is_second_unit = !text.empty();
    const auto size = static_cast<std::uint64_t>(unit.count());
    const std::uint64_t count = left / size;
    if (count != 0) text += (is_second_unit ? " " : "") + std::to_string(count) + symbol;
    if (is_second_unit) break;
    left -= count * size;
  }
  return text;
}

}  // namespace horolog::cli
