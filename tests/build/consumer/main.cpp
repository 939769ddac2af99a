#include <cstdio>

#include <horolog/horolog.hpp>
#ifdef WITH_CRON
#include <horolog/cron.hpp>
#endif
#ifdef WITH_DURABLE
#include <horolog/durable.hpp>
#endif

int main() {
  using namespace std::chrono_literals;
  horolog::Loop loop({.wake = horolog::Wake::automatic});
  bool fired = false;
  const horolog::Timer timer(loop, 1ms, [&] { fired = true; });
  loop.run();
#ifdef WITH_CRON
  const auto hourly = horolog::cron::Schedule::parse("@hourly", "UTC");
  if (hourly.next(horolog::WallTime()) != horolog::WallTime(1h)) return 1;
#endif
#ifdef WITH_DURABLE
  horolog::Sim sim({.patience = 1min});
  bool ran = false;
  horolog::durable::Jobs jobs(sim, horolog::durable::Store(":memory:"));
  jobs.handle("kind", [&](horolog::durable::Run& run) { ran = run.key() == "key"; });
  jobs.start();
  jobs.after("kind", "key", 1h);
  sim.run();
  if (!ran) return 1;
#endif
  std::puts(fired ? "the timer fired" : "the timer did not fire");
  return fired ? 0 : 1;
}
