#include <horolog/patterns/pacer.hpp>

#include <stdexcept>
#include <thread>

#include <horolog/loop.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

struct PacedSim {
  void check_tick(Tick tick, std::chrono::milliseconds due, std::uint64_t missed,
                  std::chrono::milliseconds now) const {
    CHECK(tick.due == TimePoint(due));
    CHECK(tick.missed == missed);
    CHECK(sim.now() == TimePoint(now));
  }

  Sim sim{{.auto_advance = true}};
};

TEST_CASE_FIXTURE(PacedSim, "a Pacer does not drift however long its frames take") {
  Pacer pacer(sim, 10ms);
  for (int frame = 1; frame <= 100; ++frame) {
    CHECK(pacer.deadline() == TimePoint(frame * 10ms));
    check_tick(pacer.wait(), frame * 10ms, 0, frame * 10ms);
    sim.jump(frame % 10 * 1ms);
  }
}

TEST_CASE_FIXTURE(PacedSim, "after a stall a Pacer skips and counts and keeps its phase") {
  Pacer pacer(sim, 10ms);
  sim.jump(35ms);
  check_tick(pacer.wait(), 30ms, 2, 35ms);
  check_tick(pacer.wait(), 40ms, 0, 40ms);
}

TEST_CASE_FIXTURE(PacedSim, "after a stall a bursting Pacer gives every tick") {
  Pacer pacer(sim, 10ms, {.missed = Missed::burst});
  sim.jump(35ms);
  for (const auto due : {10ms, 20ms, 30ms}) check_tick(pacer.wait(), due, 0, 35ms);
  check_tick(pacer.wait(), 40ms, 0, 40ms);
}

TEST_CASE_FIXTURE(PacedSim, "after a stall a delaying Pacer takes a new phase") {
  Pacer pacer(sim, 10ms, {.missed = Missed::delay});
  sim.jump(35ms);
  check_tick(pacer.wait(), 10ms, 2, 35ms);
  check_tick(pacer.wait(), 45ms, 0, 45ms);
}

TEST_CASE_FIXTURE(PacedSim, "resetting a Pacer begins a new phase") {
  Pacer pacer(sim, 10ms);
  sim.jump(35ms);
  pacer.reset();
  check_tick(pacer.wait(), 45ms, 0, 45ms);
  pacer.reset(2ms);
  check_tick(pacer.wait(), 47ms, 0, 47ms);
}

TEST_CASE_FIXTURE(PacedSim, "a Pacer refuses a period that is not positive") {
  CHECK_THROWS_AS(Pacer(sim, 0s), std::invalid_argument);
  CHECK_THROWS_AS(Pacer(-1ms), std::invalid_argument);
  Pacer pacer(sim, 10ms);
  CHECK_THROWS_AS(pacer.reset(0s), std::invalid_argument);
  CHECK(pacer.period() == 10ms);
}

TEST_CASE_FIXTURE(PacedSim, "a Pacer's wait in its Sim's callback passes as a stall") {
  Pacer pacer(sim, 10ms);
  sim.set_timeout(5ms, [&] { pacer.wait(); });
  sim.run();
  CHECK(sim.now() == TimePoint(10ms));
}

TEST_CASE_FIXTURE(PacedSim, "a stopped wait leaves a Pacer its tick") {
  Pacer pacer(sim, 10ms);
  std::stop_source source;
  sim.set_timeout(4ms, [&] { source.request_stop(); });
  CHECK_FALSE(pacer.wait(source.get_token()));
  CHECK_FALSE(pacer.wait(source.get_token()));
  CHECK(sim.now() == TimePoint(4ms));
  check_tick(pacer.wait(), 10ms, 0, 10ms);
}

TEST_CASE("a Pacer is a Sim's sleeper and does not spin there") {
  Sim sim;
  Pacer pacer(sim, 10ms, {.spin = 1h});
  std::jthread frames([&] { CHECK(pacer.wait().due == TimePoint(10ms)); });
  sim.wait_for_sleepers(1);
  sim.advance(10ms - 1ns);
  sim.wait_for_sleepers(1);
  sim.advance(1ns);
}

TEST_CASE("a Pacer with an endless period waits until it is stopped") {
  Driver driver;
  Pacer pacer(*driver, std::chrono::hours::max());
  const std::jthread frames([&](const std::stop_token& stop) { CHECK_FALSE(pacer.wait(stop)); });
  driver.run_for(1ms);
}

TEST_CASE("a Pacer on a real clock is never early and keeps its phase") {
  const auto check_frames = [](Pacer pacer, const Scheduler& clock) {
    TimePoint due = pacer.deadline() - pacer.period();
    for (int frame = 0; frame < 5; ++frame) {
      const Tick tick = pacer.wait();
      CHECK(clock.now() >= tick.due);
      due += pacer.period() * static_cast<int>(tick.missed + 1);
      CHECK(tick.due == due);
    }
  };
  check_frames(Pacer(1ms), Runtime::global());
  for (const ClockId clock : {ClockId::monotonic, ClockId::boottime}) {
    if (!available(Wake::automatic, clock)) continue;
    Loop loop({.clock = clock});
    for (const Duration spin : {-1ms, 0ms, 1ms, 5ms}) check_frames(Pacer(loop, 2ms, {.spin = spin}), loop);
  }
}

TEST_CASE("a Pacer outlives its Loop") {
  std::optional<Loop> loop(std::in_place);
  Pacer pacer(*loop, 1ms);
  const TimePoint first = pacer.deadline();
  loop.reset();
  pacer.wait();
  CHECK(std::chrono::steady_clock::now() >= first);
}

}  // namespace
}  // namespace horolog::test
