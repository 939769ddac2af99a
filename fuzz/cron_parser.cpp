// Feeds arbitrary bytes to Schedule::parse, and checks the error or the schedule that comes back.
// The input is an expression, then optionally `|` and a zone.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <horolog/cron/schedule.hpp>

namespace {

using namespace std::chrono;
using horolog::WallTime;
using horolog::cron::Field;
using horolog::cron::ParseError;
using horolog::cron::Schedule;

void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "violated: %s\n", property);
  std::abort();
}

void check_error(const ParseError& error, std::string_view expression) {
  const std::string_view message = error.what();
  require(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }), "a printable message");
  require(message.size() < 600, "a short message");
  require(error.column() <= expression.size() + 1, "a column within the expression");
  require(error.column() != 0 || error.field() == Field::zone, "a column for a fault in the expression");
}

void check_firings(const Schedule& schedule, WallTime after) {
  for (int step = 0; step < 3; ++step) {
    const std::optional<WallTime> due = schedule.next(after);
    if (!due) return;
    require(*due > after, "a firing strictly after the instant");
    if (!schedule.period()) {
      require(*due == floor<seconds>(*due), "a firing on a whole second");
      require(schedule.next(*due - WallTime::duration(1)) == due, "the same firing from just before it");
      require(schedule.next(after + (*due - after) / 2) == due, "the same firing from halfway there");
    }
    after = *due;
  }
}

void check_padding_is_ignored(const Schedule& schedule, std::string_view expression, std::string_view zone,
                              WallTime after) {
  std::string padded = " ";
  for (const char c : expression) padded += c == ' ' ? std::string("\t ") : std::string(1, c);
  padded += "\r\n";
  if (padded.size() > Schedule::max_expression_size) return;
  require(Schedule::parse(padded, zone).next(after) == schedule.next(after),
          "the same firing with more blanks");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view expression = input.substr(0, input.find('|'));
  const std::string_view zone =
      expression.size() < size ? input.substr(expression.size() + 1) : "America/New_York";

  std::optional<Schedule> schedule;
  try {
    schedule = Schedule::parse(expression, zone);
  } catch (const ParseError& error) {
    check_error(error, expression);
    return 0;
  }

  const WallTime anywhen{seconds(std::hash<std::string_view>{}(input) % (std::uint64_t{1} << 32))};
  const WallTime before_gap = sys_days(2026y / March / 8) + 6h + 59min;
  const WallTime in_repeat = sys_days(2026y / November / 1) + 5h + 45min;
  const WallTime near_the_end = sys_days(2262y / April / 11);
  for (const WallTime after : {anywhen, before_gap, in_repeat, near_the_end}) check_firings(*schedule, after);
  require(!schedule->next(WallTime::max()), "no firing after the end of time");
  require(schedule->next(WallTime::min()) || !schedule->next(anywhen), "a first firing if there is any");
  check_padding_is_ignored(*schedule, expression, zone, anywhen);
  return 0;
}
