// A cron expression in a time zone: when does it fire next? docs/cron.md has the syntax and the rules.
// Timing:   next() depends on the expression, the zone and its argument alone. It reads no clock and does
//           not allocate. Time ends in April 2262, with 64-bit nanoseconds.
// Threads:  immutable, so any number may share one.
// Lifetime: a value, cheap to copy. A zone's rules are read from disk once per process.
//
//   const auto nightly = horolog::cron::Schedule::parse("30 2 * * MON-FRI", "America/New_York");
//   const std::optional<horolog::WallTime> due = nightly.next(std::chrono::system_clock::now());
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <horolog/cron/parse_error.hpp>
#include <horolog/time/duration.hpp>

namespace horolog::cron {

struct Firing {
  WallTime time;
  bool moved;  // it stands in for a local time that a change of UTC offset skipped
};

class HOROLOG_EXPORT Schedule {
 public:
  static constexpr std::size_t max_expression_size = 4096;

  // `zone` is a name such as "Europe/Berlin", or empty for the local zone. A leading CRON_TZ= overrides it.
  // Throws ParseError.
  [[nodiscard]] static Schedule parse(std::string_view expression, std::string_view zone = "");

  // Moving copies, so that no Schedule is ever empty.
  Schedule(const Schedule&) noexcept = default;
  Schedule& operator=(const Schedule&) noexcept = default;

  // The earliest firing strictly after `after`, or nothing if there is none.
  [[nodiscard]] std::optional<WallTime> next(AnyWallTime after) const noexcept;
  [[nodiscard]] std::optional<Firing> next_firing(AnyWallTime after) const noexcept;

  // The text that parse() was given, with its CRON_TZ= if it had one.
  [[nodiscard]] std::string_view expression() const noexcept;
  // What it means, in English and without the zone: "at 02:30, Monday to Friday". The wording may change.
  [[nodiscard]] std::string describe() const;
  // One line for each thing in it that is valid but seldom meant, such as the 60 runs of "* 2 * * *".
  [[nodiscard]] std::vector<std::string> warnings() const;

  // The zone in force, as it was given; empty for the local one.
  [[nodiscard]] std::string_view zone() const noexcept;
  // How far the zone's clocks are ahead of UTC at that instant.
  [[nodiscard]] std::chrono::seconds utc_offset(AnyWallTime time) const noexcept;
  // When the zone's clocks first show that time, or the end of the gap if they skip it. Nothing if that is
  // before September 1677 or after April 2262.
  [[nodiscard]] std::optional<Firing> from_local(std::chrono::local_seconds time) const noexcept;

  // The period of an @every schedule; nothing for a calendar one.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> period() const noexcept;
  // Whether it names times of day: a calendar schedule whose minute and hour do not begin with `*`.
  [[nodiscard]] bool fixed_time() const noexcept;

 private:
  struct Parsed;
  explicit Schedule(std::shared_ptr<const Parsed> parsed) noexcept;

  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace horolog::cron

#endif
