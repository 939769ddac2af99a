// The local times that a calendar expression matches. Knows nothing of text or of time zones.
#pragma once

#include <absl/time/civil_time.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace horolog::cron {

// A set of small numbers: bit n stands for n.
using Bits = std::uint64_t;

[[nodiscard]] constexpr Bits bit(int n) noexcept { return Bits{1} << n; }
[[nodiscard]] constexpr bool has(Bits set, int n) noexcept { return (set & bit(n)) != 0; }

// In ascending order.
[[nodiscard]] std::vector<int> members(Bits set);

struct DaysOfMonth {
  Bits numbered = 0;
  Bits before_last = 0;      // L is 0, L-n is n
  Bits nearest_workday = 0;  // nW
  bool last_workday = false;

  [[nodiscard]] bool all() const noexcept { return numbered == bit(32) - bit(1); }
  [[nodiscard]] bool only_numbered() const noexcept {
    return (before_last | nearest_workday) == 0 && !last_workday;
  }
};

// Sunday is 0.
struct Weekdays {
  Bits every = 0;
  Bits last = 0;
  std::array<Bits, 5> nth{};  // #1 to #5

  [[nodiscard]] bool all() const noexcept { return every == bit(7) - 1; }
};

// A set of the years that Quartz and AWS can name.
class Years {
 public:
  static constexpr int first = 1970;
  static constexpr int last = 2199;

  void add(int year) noexcept { years_[static_cast<std::size_t>(year - first)] = true; }
  // The earliest one that is not before `year`.
  [[nodiscard]] std::optional<absl::civil_year_t> first_from(absl::civil_year_t year) const noexcept;

 private:
  std::bitset<last - first + 1> years_;
};

// The n of each field that was written as one open-ended step, such as */n or 5/n; otherwise 0.
struct Steps {
  int second = 0;
  int minute = 0;
  int hour = 0;
  int day = 0;
  int month = 0;
  int weekday = 0;
};

struct Fields {
  Bits seconds = bit(0);
  Bits minutes = 0;
  Bits hours = 0;
  DaysOfMonth days;
  Bits months = 0;
  Weekdays weekdays;
  std::optional<Years> years;  // nothing means every year
  bool either_day = false;     // one of the two day fields is enough
  bool fixed_time = false;
  Steps steps;

  // Whether the two day fields together leave no day out.
  [[nodiscard]] bool every_day() const noexcept {
    return either_day ? days.all() || weekdays.all() : days.all() && weekdays.all();
  }
};

class Pattern {
 public:
  explicit Pattern(const Fields& fields) noexcept;

  // The first match at or after `from`. Nothing if the date is impossible, or its years are over.
  [[nodiscard]] std::optional<absl::CivilSecond> first_from(absl::CivilSecond from) const noexcept;
  [[nodiscard]] bool fixed_time() const noexcept { return fixed_time_; }

 private:
  static constexpr int shortest_month = 28;

  [[nodiscard]] absl::CivilSecond first_in_any_year(absl::CivilSecond from) const noexcept;
  [[nodiscard]] Bits days_in(absl::CivilMonth month) const noexcept;
  [[nodiscard]] absl::CivilDay first_day_from(absl::CivilMonth month, int day) const noexcept;
  [[nodiscard]] std::optional<absl::CivilSecond> rest_of_day(absl::CivilSecond from) const noexcept;

  Bits seconds_;
  Bits minutes_;
  Bits hours_;
  Bits months_ = 0;  // only those in which a day can match
  // A month's matching days depend only on its length and its first weekday, so all 28 kinds are tabulated.
  std::array<std::array<std::uint32_t, 7>, 4> days_{};
  std::optional<Years> years_;
  bool fixed_time_;
};

}  // namespace horolog::cron
