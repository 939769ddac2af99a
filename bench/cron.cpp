// What cron schedules cost: Schedule::next, and the wake-ups of a scheduler full of waiting jobs.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include <horolog/cron.hpp>
#include <horolog/loop.hpp>

#include "measure.hpp"

namespace {

using namespace std::chrono;
using horolog::WallTime;
using horolog::cron::Job;
using horolog::cron::Schedule;

void print_row(const std::string& what, double measured, const char* unit, const char* target, bool met) {
  std::printf("%-52s %9.0f %-3s %-11s %s\n", what.c_str(), measured, unit, target, met ? "met" : "MISSED");
}

// The median of several rounds. The instants are scattered over ten years, so that no cache of the last
// lookup helps.
double nanoseconds_per_next(const Schedule& schedule, int calls) {
  const WallTime origin = sys_days(2026y / January / 1);
  std::vector<double> rounds(9);
  for (double& round : rounds) {
    const auto start = steady_clock::now();
    for (std::int64_t i = 0; i < calls; ++i) {
      const WallTime after = origin + seconds(i * 194'901'217 % 315'360'000);
      [[maybe_unused]] const volatile bool fires = schedule.next(after).has_value();
    }
    round = duration<double, std::nano>(steady_clock::now() - start).count() / calls;
  }
  return bench::median(rounds);
}

void measure_next() {
  const char* const zone = "America/New_York";
  for (const std::string ordinary :
       {"* * * * * *", "*/5 * * * *", "30 2 * * MON-FRI", "0 9 LW * *", "@yearly"}) {
    const double cost = nanoseconds_per_next(Schedule::parse(ordinary, zone), 50'000);
    print_row("next, New York: " + ordinary, cost, "ns", "under 1 us", cost < 1e3);
  }
  // The last is the hard kind: its date exists, but the clocks skip its hour every year.
  for (const std::string impossible : {"0 0 30 2 *", "0 0 */31 * FRI#2", "* 2 * MAR SUN#2"}) {
    const double cost = nanoseconds_per_next(Schedule::parse(impossible, zone), 200);
    print_row("next, New York, never fires: " + impossible, cost, "ns", "under 1 ms", cost < 1e6);
  }
}

void measure_waiting_jobs() {
  constexpr int job_count = 100'000;
  horolog::Loop loop;
  std::deque<Job> jobs;
  // Spread over the seconds of an hour that is half a day away.
  const auto hour = (floor<hours>(loop.wall_now()).time_since_epoch().count() + 12) % 24;
  for (int i = 0; i < job_count; ++i) {
    const std::string time =
        std::to_string(i % 60) + " " + std::to_string(i / 60 % 60) + " " + std::to_string(hour);
    jobs.emplace_back(loop, Schedule::parse(time + " * * *", "UTC"), [] {});
  }

  std::uint64_t wakeups = 0;
  const std::uint64_t before = loop.stats().wakeups;
  const Job first_due(loop, Schedule::parse("*/2 * * * * *", "UTC"), [&, calls = 0]() mutable {
    if (++calls < 2) return;
    wakeups = loop.stats().wakeups - before;
    loop.stop();
  });
  loop.run();
  print_row("wake-ups for 2 firings, 100,000 other jobs waiting", static_cast<double>(wakeups), "", "2",
            wakeups <= 2);
}

}  // namespace

int main() {
  std::printf("%-52s %9s %-3s %s\n", "cron", "measured", "", "target");
  measure_next();
  measure_waiting_jobs();
}
