// A service that compacts its store every night at 02:30 in New York, and a test of a year of it.
// With --serve it runs on the real clock instead.

#include <chrono>
#include <cstdio>
#include <string_view>
#include <vector>

#include <horolog/cron.hpp>
#include <horolog/loop.hpp>
#include <horolog/sim.hpp>

using namespace std::chrono;
using horolog::WallTime;
using horolog::cron::Job;
using horolog::cron::Schedule;

class Store {
 public:
  // After a long outage it waits for the next night, rather than compact during business hours.
  explicit Store(horolog::Scheduler& scheduler)
      : nightly_(scheduler, Schedule::parse("30 2 * * *", "America/New_York"),
                 [this](WallTime due) { compactions.push_back(due); }, {.grace = 4h}) {}

  std::vector<WallTime> compactions;

 private:
  Job nightly_;  // last, so that it stops before the members that it uses are destroyed
};

bool compacts_once_a_night() {
  horolog::Sim sim;
  sim.set_wall(sys_days(2026y / January / 1));
  Store store(sim);

  sim.advance(days(365));
  if (store.compactions.size() != 365) return false;
  // There was no 02:30 on 8 March, the 67th night. It ran at 03:00, which is 07:00 UTC.
  if (store.compactions[66] != sys_days(2026y / March / 8) + 7h) return false;

  sim.jump(days(3) + 9h);  // suspended until 04:00: one run for all the nights it missed
  return store.compactions.size() == 366;
}

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "--serve") {
    horolog::Loop loop;
    const Store store(loop);
    loop.run();
    return 0;
  }
  const bool passed = compacts_once_a_night();
  std::puts(passed ? "compacted once a night for a year" : "the compactions were wrong");
  return passed ? 0 : 1;
}
