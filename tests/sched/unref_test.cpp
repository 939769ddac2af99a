#include <atomic>
#include <memory>
#include <thread>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

TEST_CASE("unreferenced timers of every kind keep nothing going") {
  Driver driver;
  Timer timer(*driver, 1h, [] { FAIL_CHECK("it was waited for"); });
  Ticker ticker(*driver, [] {});
  WallTimer wall(*driver, 1h, [] {});
  const TimerId interval = driver->set_interval(1h, [] {});
  timer.unref();
  timer.unref();
  ticker.unref();
  ticker.start(1h);
  wall.unref();
  CHECK(driver->unref(interval));
  CHECK(timer.start(2h));
  driver.run();
  CHECK(driver->pending() == 4);

  CHECK((timer.stop() && ticker.stop() && wall.stop() && driver->clear(interval)));
  CHECK_FALSE(driver->unref(interval));
  bool fired = false;
  driver->set_timeout(1ms, [&] { fired = true; });  // in the place of the interval, but referenced
  driver.run();
  CHECK(fired);
}

TEST_CASE("unreferenced timers fire while something else keeps the scheduler going") {
  Driver driver;
  Timer keeper(*driver, std::chrono::hours(1000), [] {});
  int ticks = 0;
  Ticker ticker(*driver, [&] {
    if (++ticks == 3) keeper.stop();
  });
  Timer once(*driver, [] {});
  ticker.unref();
  once.unref();
  once.start(0s);
  ticker.start(1ms);
  driver.run();
  CHECK(ticker.stop_and_wait());
  CHECK(ticks >= 3);
  CHECK_FALSE(once.pending());

  once.start(1ms);
  once.ref();
  driver.run();
  CHECK_FALSE(once.pending());
}

TEST_CASE("an unreferenced timer may be destroyed before or after its scheduler") {
  Driver driver;
  auto early = std::make_unique<Timer>(*driver, 1h, [] {});
  Timer late(*driver, 1h, [] {});
  early->unref();
  late.unref();
  early.reset();
  bool fired = false;
  driver->set_timeout(1ms, [&] { fired = true; });
  driver.run();
  CHECK(fired);
  driver.destroy_scheduler();
  late.ref();
  CHECK_FALSE(late.start(0s));
}

TEST_CASE("unref ends a wait_idle that is under way") {
  Runtime runtime;
  Ticker ticker(runtime, 1h, [] {});
  const std::jthread other([&] {
    sleep_for(2ms);
    ticker.unref();
  });
  runtime.wait_idle();
  CHECK(ticker.pending());
}

}  // namespace
}  // namespace horolog::test
