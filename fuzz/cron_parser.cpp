// Feeds arbitrary bytes to Schedule::parse, and checks the error or the schedule that comes back.
// The input is an expression, then optionally `|` and a zone. Bytes seldom spell a whole expression, so the
// same input also chooses the parts of one, which must mean the same in cron's, Quartz's and AWS's forms.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <horolog/cron/schedule.hpp>

#include "input.hpp"
#include "require.hpp"

namespace {

using namespace std::chrono;
using horolog::WallTime;
using horolog::cron::Field;
using horolog::cron::ParseError;
using horolog::cron::Schedule;
using horolog::fuzz::Input;
using horolog::fuzz::require;

void check_error(const ParseError& error, std::string_view expression) {
  const std::string_view message = error.what();
  require(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }), "a printable message");
  require(message.size() < 600, "a short message");
  require(error.column() <= expression.size() + 1, "a column within the expression");
  require(error.column() != 0 || error.field() == Field::zone, "a column for a fault in the expression");
}

void check_words(const Schedule& schedule) {
  std::string words = schedule.describe();
  require(words.starts_with("at ") || words.starts_with("every "), "a description");
  for (const std::string& warning : schedule.warnings()) words += warning;
  require(std::ranges::all_of(words, [](char c) { return c >= ' ' && c <= '~'; }), "printable words");
}

void check_firings(const Schedule& schedule, WallTime after) {
  check_words(schedule);
  for (int step = 0; step < 3; ++step) {
    const std::optional<WallTime> due = schedule.next(after);
    if (!due) return;
    require(*due > after, "a firing strictly after the instant");
    if (!schedule.period()) {
      require(*due == floor<seconds>(*due), "a firing on a whole second");
      require(schedule.next(*due - WallTime::duration(1)) == due, "the same firing from just before it");
      require(schedule.next(after + (*due - after) / 2) == due, "the same firing from halfway there");
      const auto local = local_seconds(floor<seconds>(due->time_since_epoch()) + schedule.utc_offset(*due));
      const auto first_pass = schedule.from_local(local);
      require(first_pass && !first_pass->moved && first_pass->time <= *due,
              "a firing at a local time that exists");
    }
    after = *due;
  }
}

void check_padding_is_ignored(const Schedule& schedule, std::string_view expression, std::string_view zone,
                              WallTime after) {
  if (expression.starts_with('\xEF')) return;  // a byte order mark must come first
  std::string padded = " ";
  for (const char c : expression) padded += c == ' ' ? std::string("\t ") : std::string(1, c);
  padded += "\r\n";
  if (padded.size() > Schedule::max_expression_size) return;
  require(Schedule::parse(padded, zone).next(after) == schedule.next(after),
          "the same firing with more blanks");
}

WallTime some_time(std::string_view input) {
  return WallTime(seconds(std::hash<std::string_view>{}(input) % (std::uint64_t{1} << 32)));
}

// Nothing if it was refused.
std::optional<Schedule> check_expression(std::string_view expression, std::string_view zone) {
  std::optional<Schedule> schedule;
  try {
    schedule = Schedule::parse(expression, zone);
  } catch (const ParseError& error) {
    check_error(error, expression);
    return std::nullopt;
  }

  const WallTime anywhen = some_time(expression);
  const WallTime before_gap = sys_days(2026y / March / 8) + 6h + 59min;
  const WallTime in_repeat = sys_days(2026y / November / 1) + 5h + 45min;
  const WallTime near_the_end = sys_days(2262y / April / 11);
  for (const WallTime after : {anywhen, before_gap, in_repeat, near_the_end}) check_firings(*schedule, after);
  require(!schedule->next(WallTime::max()), "no firing after the end of time");
  require(schedule->next(WallTime::min()) || !schedule->next(anywhen), "a first firing if there is any");
  check_padding_is_ignored(*schedule, expression, zone, anywhen);
  return schedule;
}

std::string joined(std::initializer_list<std::string> parts) {
  std::string text;
  for (const std::string& part : parts) text += part;
  return text;
}

std::string some_number(Input& input, std::size_t min, std::size_t max) {
  return std::to_string(min + input.below(max - min + 1));
}

std::string some_item(Input& input, std::size_t min, std::size_t max) {
  const std::size_t first = min + input.below(max - min + 1);
  switch (input.below(4)) {
    case 0: return "*";
    case 1: return joined({std::to_string(first), "-", some_number(input, first, max)});
    case 2: return joined({std::to_string(first), "/", some_number(input, 1, max)});
    default: return std::to_string(first);
  }
}

std::string some_change(Input& input) {
  const std::array dates{
      joined({"M", some_number(input, 1, 12), ".", some_number(input, 1, 5), ".", some_number(input, 0, 6)}),
      joined({"J", std::to_string(1 + input.below(73) * 5)}), std::to_string(input.below(74) * 5)};
  return joined(
      {",", dates[input.below(dates.size())], input.below(2) == 0 ? "/" : "/-", some_number(input, 0, 167)});
}

std::string some_posix_prefix(Input& input) {
  const auto offset = [&] {
    return joined(
        {input.below(2) == 0 ? "" : "-", some_number(input, 0, 24), ":", some_number(input, 0, 59)});
  };
  return joined({"TZ=STD", offset(), "<+DST>", input.below(2) == 0 ? "" : offset(), some_change(input),
                 some_change(input), " "});
}

void check_forms_agree(Input input, WallTime after) {
  constexpr std::array names{"sunday", "Mon", "TUESDAY", "wed", "Thursday", "FRI", "saturday"};
  constexpr std::array suffixes{"", "L", "#1", "#5"};
  std::string prefix = input.below(2) == 0 ? "" : some_posix_prefix(input);
  if (!check_expression(prefix + "@daily", "UTC")) prefix.clear();
  const std::string time = joined({some_item(input, 0, 59), " ", some_item(input, 0, 23), " "});
  const std::string month = joined({" ", some_item(input, 1, 12), " "});
  const std::size_t weekday = input.below(names.size());
  const std::string suffix = suffixes[input.below(suffixes.size())];
  const std::string day = input.below(2) == 0 ? "?" : some_item(input, 1, 31);
  const auto fields = [&](const std::string& spelling) {
    return joined({time, day, month, day == "?" ? spelling + suffix : "?"});
  };
  const auto parse = [&](std::initializer_list<std::string> parts) {
    return Schedule::parse(prefix + joined(parts), "America/New_York");  // a refusal ends the run
  };

  const Schedule plain = parse({fields(std::to_string(weekday))});
  check_firings(plain, after);
  const std::string from_one = fields(std::to_string(weekday + 1));
  for (const Schedule& same : {parse({"0 ", fields(names[weekday])}), parse({"0 ", from_one, " *"}),
                               parse({from_one, " *"}), parse({"cron(", from_one, " *)"})}) {
    require(same.next(after) == plain.next(after), "the same firing in each form");
  }

  const year only(1970 + static_cast<int>(input.below(230)));
  const auto start_of = [&](year which) {
    return plain.from_local(local_days(which / January / 1)).value().time;
  };
  const auto in_year =
      parse({from_one, " ", std::to_string(static_cast<int>(only))}).next_firing(WallTime::min());
  const auto in_any = plain.next_firing(start_of(only) - 1s);
  // Within two days of its ends, a change of the clocks can carry a firing into another year.
  if (in_any && in_any->time > start_of(only) + 50h && in_any->time < start_of(only + years(1)) - 50h) {
    require(in_year && in_year->time == in_any->time, "the first firing of the year that is named");
  } else if (!in_any || in_any->time > start_of(only + years(1)) + 50h) {
    require(!in_year, "no firing outside the year that is named");
  }
}

void check_days_are_24_hours(Input input) {
  const std::size_t count = 1 + input.below(255);
  const auto schedule = check_expression(joined({"@every ", std::to_string(count), "d"}), "UTC");
  require(schedule && schedule->period() == hours(24 * count), "a day of 24 hours");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view expression = input.substr(0, input.find('|'));
  check_expression(expression,
                   expression.size() < size ? input.substr(expression.size() + 1) : "America/New_York");
  // These are slow, so they leave out the inputs that begin as text does.
  if (size != 0 && data[0] >= 0x80) {
    const Input choices({data + 1, size - 1});
    check_forms_agree(choices, some_time(input));
    check_days_are_24_hours(choices);
  }
  return 0;
}
