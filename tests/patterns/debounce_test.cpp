// Debounce and Throttle.

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include <horolog/loop.hpp>
#include <horolog/patterns.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>
#include <horolog/ticker.hpp>
#include <horolog/wall_timer.hpp>

#include "support/allocations.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using Spans = std::vector<std::chrono::nanoseconds>;

// The overloads that explain a callback of the wrong shape leave generic code able to ask.
template <class... Types>
constexpr bool take_callbacks_by_shape =
    (... && (std::is_constructible_v<Types, Sim&, Duration, void (&)()> &&
             !std::is_constructible_v<Types, Sim&, Duration, void (&)(int)>));
static_assert(take_callbacks_by_shape<Debounce, Throttle, Ticker, Timer, WallTimer>);

// A callback that notes when it ran.
auto note_in(Spans& times, const Sim& sim) {
  return [&] { times.push_back(sim.now().time_since_epoch()); };
}

TEST_CASE("a Debounce runs once for each burst") {
  Sim sim;
  Spans runs;
  Debounce debounce(sim, 10s, note_in(runs, sim));
  for (const auto time : {0s, 9s, 18s, 29s, 90s}) sim.set_timeout(time, [&] { debounce.trigger(); });
  sim.advance(91s);
  CHECK(debounce.pending());
  CHECK(debounce.stop());
  sim.run();
  CHECK(runs == Spans{28s, 39s});
}

TEST_CASE("a Throttle runs at once and then once per gap and serves the last trigger") {
  Sim sim;
  Spans runs;
  Throttle throttle(sim, 10s, note_in(runs, sim));
  for (int trigger = 0; trigger < 8; ++trigger) {
    throttle.trigger();
    sim.advance(3s);
  }
  sim.run();
  CHECK(runs == Spans{0s, 10s, 20s, 30s});
  CHECK(sim.now() == TimePoint(30s));

  throttle.trigger();
  CHECK(throttle.stop());
  throttle.trigger();
  sim.advance(25s);
  throttle.trigger();
  sim.run();
  CHECK(runs == Spans{0s, 10s, 20s, 30s, 40s, 55s});
}

TEST_CASE("a Throttle takes any gap") {
  Sim sim;
  Spans runs;
  Throttle once(sim, std::chrono::hours::max(), note_in(runs, sim));
  Throttle each_turn(sim, -1s, note_in(runs, sim));
  for (int round = 0; round < 3; ++round) {
    for (Throttle* throttle : {&once, &each_turn, &each_turn}) throttle->trigger();
    sim.advance(1s);
  }
  CHECK(runs == Spans{0s, 0s, 1s, 2s});
}

TEST_CASE("a trigger in every turn does not starve a Throttle") {
  Driver driver;
  bool ran = false;
  int turns = 0;
  Throttle throttle(*driver, 0s, [&] { ran = true; });
  Timer busy(*driver, [&] {
    if (ran || ++turns == 100) return;
    busy.start_at(TimePoint::min());
    throttle.trigger();
  });
  busy.start(0s);
  driver.run();
  CHECK(turns <= 3);
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses sight of a callback on the heap

TEST_CASE_TEMPLATE("a callback may trigger and destroy its own", Pattern, Debounce, Throttle) {
  Driver driver;
  std::unique_ptr<Pattern> pattern;
  const TimePoint start = driver->now();
  int runs = 0;
  pattern = std::make_unique<Pattern>(*driver, 1ms, [&, step = std::make_unique<int>(1)] {
    pattern->trigger();
    if (runs == 2) pattern.reset();
    runs += *step;
  });
  driver.inside([&] {
    pattern->trigger();
    CHECK(runs == 0);
  });
  driver.run();
  CHECK(runs == 3);
  CHECK(driver->now() >= start + 2ms);
}

TEST_CASE_TEMPLATE("many threads on a Runtime have their last trigger served by a", Pattern, Debounce,
                   Throttle) {
  Runtime runtime;
  std::atomic<int> version = 0;
  int seen = 0;
  int runs = 0;
  const TimePoint start = runtime.now();
  Pattern pattern(runtime, 200us, [&] {
    CHECK(runtime.now() >= start + runs++ * 200us);
    seen = version;
  });
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 3000; ++round) {
          ++version;
          pattern.trigger();
        }
      });
    }
  }
  runtime.wait_idle();
  CHECK(seen == 9000);
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses sight of a callback on the heap

TEST_CASE_TEMPLATE("an exception or a lost scheduler does not break a", Pattern, Debounce, Throttle) {
  Driver driver;
  CHECK_THROWS_AS(Pattern(*driver, 1s, std::function<void()>()), std::invalid_argument);
  Pattern pattern(*driver, 1ms, [] { throw std::runtime_error("failed"); });
  for (int round = 0; round < 2; ++round) {
    pattern.trigger();
    CHECK_THROWS_WITH(driver.run(), "failed");
  }
  driver.destroy_scheduler();
  pattern.trigger();
  CHECK_FALSE(pattern.pending());
}

TEST_CASE_TEMPLATE("nothing is allocated to trigger and run a", Pattern, Debounce, Throttle) {
  Sim sim;
  int runs = 0;
  Pattern pattern(sim, 1s, [&] { ++runs; });
  std::size_t before = 0;
  for (int round = 0; round < 10; ++round) {
    if (round == 2) before = allocations();
    pattern.trigger();
    sim.run();
  }
  CHECK(allocations() == before);
  CHECK(runs == 10);
}

TEST_CASE("a Debounce with a longest wait runs although the triggers never pause") {
  Sim sim;
  Spans runs;
  Debounce debounce(sim, 10s, note_in(runs, sim), {.max_wait = 25s});
  for (int trigger = 0; trigger < 9; ++trigger) {
    debounce.trigger();
    sim.advance(7s);
  }
  sim.run();
  CHECK(runs == Spans{25s, 53s, 66s});

  debounce.trigger();
  CHECK(debounce.stop());
  CHECK_FALSE(debounce.stop());
  sim.advance(20s);
  debounce.trigger();  // a new burst, with a limit of its own
  sim.run();
  CHECK(runs.back() == 96s);
}

// Triggers each of a crowd, a little apart, and then checks how often the Loop wakes to run them all.
void check_that_runs_share_wakeups(Loop& loop, auto& crowd) {
  const TimePoint start = loop.now();
  for (auto& each : crowd) {
    each.trigger();
    std::this_thread::sleep_for(100us);
  }
  const std::uint64_t before = loop.stats().wakeups;
  loop.run();
  const auto spans = static_cast<std::uint64_t>((loop.now() - start).count() / loop.timeline().coalesce());
  CHECK(loop.stats().wakeups - before <= 2 * spans + 5);
}

TEST_CASE("a crowd of Debounces of 100 ms with a longest wait shares wake-ups") {
  Loop loop({.coalesce = 50ms});
  std::deque<Debounce> crowd;
  for (int count = 0; count < 200; ++count)
    crowd.emplace_back(loop, 100ms, [] {}, DebounceOptions{.max_wait = 1s});
  check_that_runs_share_wakeups(loop, crowd);
  CHECK(loop.stats().fired == 200);
}

TEST_CASE("a crowd of Throttles of 100 ms shares wake-ups although less is left of their gaps") {
  Loop loop({.coalesce = 50ms});
  std::deque<Throttle> crowd;
  for (int count = 0; count < 200; ++count) {
    crowd.emplace_back(loop, 100ms, [] {}).trigger();
    loop.run();
    std::this_thread::sleep_for(100us);
  }
  check_that_runs_share_wakeups(loop, crowd);
  CHECK(loop.stats().fired == 400);
}

TEST_CASE("a trigger in every turn does not starve a Debounce whose longest wait is over") {
  Driver driver;
  bool ran = false;
  Debounce debounce(*driver, 1h, [&] { ran = true; }, {.max_wait = 0s});
  Timer busy(*driver, [&] {
    if (ran) return;
    busy.start_at(TimePoint::min());
    debounce.trigger();
  });
  busy.start(0s);
  driver.run();
  CHECK(ran);
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses sight of a callback on the heap

// The trigger is aimed at the moment when the previous one's run begins.
TEST_CASE("a Throttle never runs after its stop has returned") {
  Runtime runtime({.shards = 1});
  std::atomic<int> runs = 0;
  for (int round = 0; round < 3000; ++round) {
    Throttle throttle(runtime, 300us, [&] { ++runs; });
    const int before = runs;
    throttle.trigger();
    for (const TimePoint end = runtime.now() + round % 100 * 1us; runs == before && runtime.now() < end;) {
      throttle.trigger();
    }
    throttle.stop();
    std::atomic<int> after_any_running_callback = -1;
    runtime.post([&] { after_any_running_callback = runs.load(); });
    runtime.wait_idle();
    REQUIRE(runs == after_any_running_callback);
    REQUIRE_FALSE(throttle.pending());
  }
}

TEST_CASE("triggers that race with the runs of a Debounce make no run early") {
  Runtime runtime;
  std::atomic<int> runs = 0;
  Debounce debounce(runtime, 2ms, [&] { ++runs; }, {.max_wait = 2ms});
  const TimePoint start = runtime.now();
  while (runs < 100) debounce.trigger();
  CHECK(runtime.now() - start >= 100 * 2ms);
}

}  // namespace
}  // namespace horolog::test
