#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include <horolog/patterns.hpp>
#include <horolog/sim.hpp>
#include <horolog/ticker.hpp>
#include <horolog/wall_timer.hpp>

#include "support/allocations.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using Spans = std::vector<std::chrono::nanoseconds>;
using OnStop = std::stop_callback<std::function<void()>>;

// The overloads that explain a callback of the wrong shape leave generic code able to ask.
template <class... Types>
constexpr bool take_callbacks_by_shape =
    (... && (std::is_constructible_v<Types, Sim&, Duration, void (&)()> &&
             !std::is_constructible_v<Types, Sim&, Duration, void (&)(int)>));
static_assert(take_callbacks_by_shape<Debounce, Throttle, Ticker, Timer, WallTimer>);

template <class F>
constexpr bool can_retry = requires(F& attempt) { retry({}, attempt); };
static_assert(can_retry<bool()> && !can_retry<void()> && !can_retry<bool(int)>);

// A callback that notes when it ran.
auto note_in(Spans& times, const Sim& sim) {
  return [&] { times.push_back(sim.now().time_since_epoch()); };
}

Spans all_of(BackoffDelays delays) {
  Spans all;
  while (const auto delay = delays.next()) all.push_back(*delay);
  return all;
}

TEST_CASE("a Deadline stops its token when the time is up") {
  Driver driver;
  const TimePoint start = driver->now();
  const Deadline deadline(*driver, 3ms);
  const OnStop on_stop(deadline.token(), [&] {
    CHECK(driver->now() >= start + 3ms);
    CHECK(deadline.expired());
  });
  driver.run();
  CHECK(deadline.token().stop_requested());
  CHECK(deadline.remaining() == 0s);
}

TEST_CASE("a Deadline is exact and takes any time") {
  Sim sim;
  const Deadline deadline(sim, TimePoint(5s));
  const Deadline endless(sim, std::chrono::hours::max());
  CHECK(Deadline(sim, 0s).expired());
  CHECK(Deadline(sim, TimePoint::min()).expired());
  sim.advance(5s - 1ns);
  CHECK_FALSE(deadline.expired());
  CHECK(deadline.remaining() == 1ns);
  CHECK(deadline.deadline() == TimePoint(5s));
  sim.advance(1ns);
  CHECK(deadline.expired());
  sim.run();
  CHECK_FALSE(endless.token().stop_requested());
}

TEST_CASE("nested Deadlines stop downwards only and release their timers") {
  Driver driver;
  std::optional<Deadline> outer;
  std::optional<Deadline> shorter;
  std::optional<Deadline> longer;
  driver.inside([&] {
    const TimePoint now = driver->now();
    outer.emplace(*driver, now + 4ms);
    shorter.emplace(*driver, now + 2ms, outer->token());
    longer.emplace(*driver, 1h, outer->token());
  });
  driver.run();
  CHECK(outer->expired());
  CHECK(longer->token().stop_requested());
  CHECK_FALSE(longer->expired());
  CHECK(shorter->token().stop_requested());

  const Deadline parent(*driver, 1h);
  const Deadline child(*driver, 1ms, parent.token());
  driver.run_until([&] { return child.expired(); });
  CHECK_FALSE(parent.token().stop_requested());
}

TEST_CASE("a parent or cancel stops a Deadline at once from any thread") {
  Driver driver;
  std::stop_source parent;
  const Deadline child(*driver, 1h, parent.get_token());
  Deadline cancelled(*driver, 1h);
  std::thread([&] {
    parent.request_stop();
    cancelled.cancel();
  }).join();
  const Deadline late(*driver, 0s, parent.get_token());
  for (const Deadline* deadline : {&child, &std::as_const(cancelled), &late}) {
    CHECK(deadline->token().stop_requested());
    CHECK(deadline->remaining() == 0s);
    driver.run();
    CHECK_FALSE(deadline->expired());
  }
  CHECK(driver->stats().fired <= 2);
}

TEST_CASE("destroying a Deadline or its scheduler leaves the token alone") {
  Driver driver;
  std::stop_source parent;
  const std::stop_token token = Deadline(*driver, 1h, parent.get_token()).token();
  CHECK(driver->pending() == 0);
  const Deadline survivor(*driver, 1h, parent.get_token());
  driver.destroy_scheduler();
  CHECK(survivor.remaining() > 0s);
  parent.request_stop();
  CHECK_FALSE(token.stop_requested());
  CHECK(survivor.token().stop_requested());
}

TEST_CASE("a stop callback may destroy its Deadline") {
  Driver driver;
  std::stop_source parent;
  for (const bool by_parent : {false, true}) {
    std::unique_ptr<Deadline> deadline;
    std::optional<OnStop> on_stop;
    driver.inside([&] {
      deadline = std::make_unique<Deadline>(*driver, by_parent ? 1h : 1ms, parent.get_token());
      on_stop.emplace(deadline->token(), [&] { deadline.reset(); });
    });
    if (by_parent) parent.request_stop();
    driver.run();
    CHECK(deadline == nullptr);
  }
}

TEST_CASE("a parent's stop that races the expiry or the destructor stops a Deadline once") {
  Driver driver;
  for (int round = 0; round < 200; ++round) {
    std::stop_source parent;
    std::atomic<int> stops = 0;
    const Deadline deadline(*driver, round * 1us, parent.get_token());
    auto doomed = std::make_unique<Deadline>(*driver, round * 1us, parent.get_token());
    const OnStop on_stop(deadline.token(), [&] { ++stops; });
    std::thread stopper([&] { parent.request_stop(); });
    doomed.reset();
    driver.run();
    stopper.join();
    CHECK(stops == 1);
    CHECK((!deadline.expired() || driver->now() >= deadline.deadline()));
  }
}

TEST_CASE("a Deadline wakes a jthread from a condition variable") {
  Driver driver;
  std::atomic<bool> woken = false;
  const Deadline deadline(*driver, 2ms);
  const std::jthread worker([&] {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    woken = !std::condition_variable_any().wait(lock, deadline.token(), [] { return false; });
  });
  driver.run_until([&] { return woken.load(); });
  CHECK(deadline.expired());
}

TEST_CASE("a Deadline and retry default to the global Runtime") {
  const Deadline deadline(5ms);
  int calls = 0;
  CHECK_FALSE(retry({.first = 1h, .max = 1h}, [&] { return ++calls == 0; }, deadline.token()));
  CHECK(calls == 1);
  CHECK(deadline.expired());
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

TEST_CASE("backoff delays grow to the cap and end one short of the attempts") {
  CHECK(all_of(BackoffDelays({.first = 1s, .max = 20s, .factor = 3, .jitter = 0, .attempts = 6})) ==
        Spans{1s, 3s, 9s, 20s, 20s});
  CHECK(all_of(BackoffDelays({.factor = 1.1, .jitter = 0, .attempts = 4})) == Spans{100ms, 110ms, 121ms});
  CHECK(all_of(BackoffDelays({.first = 1ns, .factor = 1.1, .jitter = 0, .attempts = 100})).back() > 10us);
  CHECK(all_of(BackoffDelays({.attempts = 1})).empty());

  BackoffDelays delays({.jitter = 0, .attempts = 3});
  for (int round = 0; round < 2; ++round) {
    CHECK(delays.next() == 100ms);
    CHECK(delays.next() == 200ms);
    CHECK_FALSE(delays.next());
    CHECK_FALSE(delays.next());
    delays.reset();
  }
}

TEST_CASE("thousands of attempts do not overflow a backoff") {
  for (const double factor : {2.0, 1e308}) {
    const Spans delays =
        all_of(BackoffDelays({.max = std::chrono::hours::max(), .factor = factor, .attempts = 20'000}));
    CHECK(std::ranges::min(delays) >= 50ms);
    CHECK(delays.back() == std::chrono::nanoseconds::max());
  }
}

TEST_CASE("jitter shortens a delay evenly by up to its share and repeats for a seed") {
  Backoff options{.first = 1s, .max = 1s, .jitter = 0.25, .attempts = 4001, .seed = 7};
  const Spans delays = all_of(BackoffDelays(options));
  CHECK(std::ranges::min(delays) >= 750ms);
  CHECK(std::ranges::min(delays) < 755ms);
  CHECK(std::ranges::max(delays) > 995ms);
  CHECK(std::ranges::max(delays) <= 1s);
  CHECK(std::abs(std::ranges::count_if(delays, [](auto delay) { return delay < 875ms; }) - 2000) < 150);

  CHECK(all_of(BackoffDelays(options)) == delays);
  options.seed = 8;
  CHECK(all_of(BackoffDelays(options)) != delays);
  const BackoffDelays unseeded;
  CHECK(all_of(unseeded) != all_of(unseeded));
}

TEST_CASE("nonsense backoff options are refused by name before any attempt") {
  const std::pair<Backoff, const char*> cases[] = {
      {{.first = -1s}, "first"},   {{.first = 1min}, "max"},         {{.factor = 0.5}, "factor"},
      {{.factor = NAN}, "factor"}, {{.factor = INFINITY}, "factor"}, {{.jitter = -0.1}, "jitter"},
      {{.jitter = 50}, "jitter"},  {{.jitter = NAN}, "jitter"},      {{.attempts = 0}, "attempts"}};
  Sim sim;
  const auto succeed = [] { return true; };
  for (const auto& bad : cases) {
    const std::string start = std::string("horolog: Backoff::") + bad.second;
    CHECK_THROWS_WITH_AS(retry(sim, bad.first, succeed), doctest::Contains(start.c_str()),
                         std::invalid_argument);
  }
  CHECK_THROWS_AS(retry(sim, {}, std::function<bool()>()), std::invalid_argument);
}

TEST_CASE("retry returns the first success") {
  Driver driver;
  const TimePoint start = driver->now();
  std::atomic<bool> done = false;
  std::optional<int> result;
  std::thread caller([&] {
    int calls = 0;
    result = retry(*driver, {.first = 1ms, .jitter = 0},
                   [&] { return ++calls == 3 ? std::optional(calls) : std::nullopt; });
    CHECK(driver->now() >= start + 3ms);
    done = true;
  });
  driver.run_until([&] { return done.load(); });
  caller.join();
  CHECK(result == 3);
}

TEST_CASE("retry gives up with the last result and no last sleep") {
  struct Status {
    explicit Status(int number) : call(number) {}
    Status(Status&&) = default;  // so it can be neither copied nor assigned
    int call;
    explicit operator bool() const { return false; }
  };
  Sim sim({.auto_advance = true});
  int calls = 0;
  CHECK(retry(sim, {.first = 1s, .jitter = 0, .attempts = 4}, [&] { return Status(++calls); }).call == 4);
  CHECK(sim.now() == TimePoint(7s));
}

TEST_CASE("a stop ends retry after at least one attempt") {
  Sim sim({.auto_advance = true});
  const Deadline deadline(sim, 5s);
  int calls = 0;
  const auto fail = [&] { return ++calls == 0; };
  CHECK_FALSE(retry(sim, {.first = 1s, .jitter = 0, .attempts = Backoff::forever}, fail, deadline.token()));
  CHECK(calls == 3);
  CHECK(sim.now() == TimePoint(5s));
  CHECK_FALSE(retry(sim, {.first = 0s}, fail, deadline.token()));
  CHECK(calls == 4);
}

TEST_CASE("an exception ends retry") {
  Sim sim({.auto_advance = true});
  CHECK_THROWS_WITH(retry(sim, {}, []() -> bool { throw std::runtime_error("failed"); }), "failed");
  CHECK(sim.now() == TimePoint());
}

}  // namespace
}  // namespace horolog::test
