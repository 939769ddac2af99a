// Wall timers where the system gives no notice of a step. The linker sends the readings of the clock here.

#include <atomic>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace {

std::atomic<std::chrono::seconds> offset{};

}  // namespace

extern "C" horolog::WallTime __real__ZNSt6chrono3_V212system_clock3nowEv();
extern "C" horolog::WallTime __wrap__ZNSt6chrono3_V212system_clock3nowEv() {
  return __real__ZNSt6chrono3_V212system_clock3nowEv() + offset.load();
}

namespace horolog::test {
namespace {

TEST_CASE("a step that nothing reports is noticed all the same") {
  for (const Driver::Kind kind : {Driver::Kind::loop, Driver::Kind::runtime}) {
    Driver driver(kind);
    std::atomic<int> passed = 0;
    std::atomic<int> told = 0;
    const WallTimer passed_over(*driver, 1h, [&] { ++passed; });
    WallTimer listening(*driver, [&] { ++told; }, OnClockStep::fire);
    listening.start(100h);
    driver.run_for(50ms);
    CHECK(passed + told == 0);
    offset = offset.load() + 2h;
    driver.run();
    CHECK(passed == 1);
    CHECK(told == 1);
  }
}

TEST_CASE("a step back that nothing reports holds a wall timer") {
  Loop loop;
  const WallTimer timer(loop, 500ms, [] {});
  offset = -1h;
  loop.run_for(700ms);
  CHECK(timer.pending());
  CHECK(loop.stats().wakeups <= 4);
}

}  // namespace
}  // namespace horolog::test
