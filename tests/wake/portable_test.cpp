// What every system's default mechanism promises.

#include <atomic>
#include <system_error>
#include <thread>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

TEST_CASE("by the program's own clocks no timer or wait is early") {
  using std::chrono::steady_clock;
  using std::chrono::system_clock;
  for (const Driver::Kind kind : {Driver::Kind::loop, Driver::Kind::runtime}) {
    Driver driver(kind);
    for (const std::chrono::nanoseconds delay : {1ns, 50'000ns, 999'999ns, 17'000'001ns}) {
      const TimePoint due = steady_clock::now() + delay;
      const auto wall_due = system_clock::now() + delay;
      const Timer timer(*driver, delay, [&] { CHECK(steady_clock::now() >= due); });
      const WallTimer wall_timer(*driver, wall_due, [&] { CHECK(system_clock::now() >= wall_due); });
      driver.run();
      const TimePoint before_sleep = steady_clock::now();
      sleep_for(*driver, delay);
      CHECK(steady_clock::now() >= before_sleep + delay);
    }
    CHECK(driver->stats().fired == 8);
  }
}

TEST_CASE("a long wait costs few wake-ups and any thread can end it") {
  Loop loop;
  const Timer distant(loop, std::chrono::years(200), [] {});
  loop.run_for(1100ms);
  CHECK(loop.stats().wakeups <= 3);

  std::atomic<int> served = 0;
  const std::jthread other([&] {
    for (int round = 0; round < 200; ++round) {
      loop.post([&] { ++served; });
      while (served == round) std::this_thread::yield();
    }
    loop.stop();
  });
  loop.run();
  CHECK(served == 200);
}

TEST_CASE("what this system lacks is refused by name") {
  const Wake foreign = all_mechanisms[0] == Wake::waitable_timer ? Wake::timerfd : Wake::waitable_timer;
  CHECK(!available(foreign));
  check_system_error([&] { const Loop loop({.wake = foreign}); }, std::errc::not_supported, name_of(foreign));
  CHECK(available(all_mechanisms[0]));

  Loop loop({.wake = all_mechanisms[all_mechanisms.size() / 2]});
  CHECK(!loop.has_fd());
  check_system_error([&] { static_cast<void>(loop.fd()); }, std::errc::not_supported, "Loop::fd()");
}

}  // namespace
}  // namespace horolog::test
