// How a RateLimiter's waiters fit into the turns and the wake-ups of a Loop.

#include <algorithm>
#include <cstdint>
#include <vector>

#include <horolog/horolog.hpp>

#include "support/test.hpp"
#include "support/virtual_loop.hpp"

namespace horolog::test {
namespace {

TEST_CASE("the tasks of one Loop that is polled once in each frame get the whole rate in order") {
  for (const bool rate_is_raised : {false, true}) {
    VirtualLoop loop;
    RateLimiter limiter(loop, Rate{rate_is_raised ? 1U : 1000U, 1s}, 20);
    std::vector<int> tickets;
    int next_ticket = 0;
    const auto keep_passing = [&]() -> coro::Task<> {
      for (;;) {
        const int ticket = next_ticket++;
        co_await limiter.async_acquire(loop);
        tickets.push_back(ticket);
      }
    };
    for (int task = 0; task < 100; ++task) coro::spawn(loop, keep_passing());
    loop.poll();
    limiter.set_rate({1000, 1s});
    for (int frame = 0; frame < 120; ++frame) {
      loop.stall(16'667us);
      loop.poll();
    }
    CHECK(tickets.size() >= 1900);
    CHECK(tickets.size() <= 2020);
    CHECK(std::ranges::is_sorted(tickets));
  }
}

TEST_CASE("waiters that pass many to a millisecond share wake-ups and keep the rate") {
  for (const int task_count : {1, 100}) {
    VirtualLoop loop;
    RateLimiter limiter(loop, Rate{125'000'000, 1s}, 4'000'000);
    REQUIRE(limiter.try_acquire(4'000'000));
    std::int64_t bytes = 0;
    const auto keep_sending = [&]() -> coro::Task<> {
      for (;; bytes += 1500) co_await limiter.async_acquire(loop, 1500);
    };
    for (int task = 0; task < task_count; ++task) coro::spawn(loop, keep_sending());
    loop.run_for(200ms);
    CHECK(bytes <= 25'000'000);
    CHECK(bytes >= 24'800'000);
    CHECK(loop.stats().wakeups <= 400);
  }
}

TEST_CASE("waiters with different timeouts wake a few times each, however many there are") {
  constexpr int waiters = 4000;
  Sim sim;
  RateLimiter limiter(sim, Rate{waiters / 4, 1s}, 10);
  int served = 0;
  const auto wait = [&](Duration timeout) -> coro::Task<> {
    const Deadline deadline(sim, timeout);
    const bool has_token = co_await limiter.async_acquire(sim, 1, deadline.token());
    served += has_token ? 1 : 0;
  };
  for (int task = 0; task < waiters; ++task) coro::spawn(sim, wait(task * 7919 % 2000 * 1ms));
  sim.run();
  CHECK(served > waiters * 2 / 5);
  CHECK(sim.stats().fired < 10 * waiters);
}

// Tasks on two schedulers that share the limiter's clock, and run only when the test says so.
struct TwoSlowLoops {
  coro::Task<> pass(Loop& loop, int ticket) {
    co_await limiter.async_acquire(loop);
    tickets.push_back(ticket);
  }

  // Meanwhile another caller keeps the limiter moving. Returns how many tokens that got.
  int stall(std::chrono::milliseconds span) {
    int taken = 0;
    for (; span > 0ms; --span) {
      first.stall(1ms);
      taken += limiter.try_acquire() ? 1 : 0;
    }
    return taken;
  }

  VirtualLoop first;
  VirtualLoop second{first.clock()};
  RateLimiter limiter{first, Rate{100, 1s}, 10};
  std::vector<int> tickets;
};

TEST_CASE_FIXTURE(TwoSlowLoops,
                  "a limiter waits a second for a stalled Loop, and not for each of its tasks") {
  REQUIRE(limiter.try_acquire(10));
  for (int ticket = 0; ticket < 20; ++ticket) coro::spawn(first, pass(first, ticket));
  for (int turn = 0; turn < 3; ++turn) {
    stall(600ms);
    first.poll();
  }
  REQUIRE(tickets.size() < 10);
  CHECK(stall(2s) >= 95);
  first.run();
  CHECK(tickets.size() == 20);
  CHECK(std::ranges::is_sorted(tickets));
}

TEST_CASE_FIXTURE(TwoSlowLoops,
                  "the late waiters of two Loops come back in the order in which they first came") {
  REQUIRE(limiter.try_acquire(10));
  for (int ticket = 0; ticket < 20; ++ticket) {
    Loop& loop = ticket % 2 == 0 ? first : second;
    coro::spawn(loop, pass(loop, ticket));
    loop.poll();
  }
  stall(1s);
  for (int turn = 0; turn < 1000; ++turn) {
    first.poll();
    second.poll();
    first.stall(1ms);
  }
  REQUIRE(tickets.size() == 20);
  CHECK(std::ranges::is_sorted(tickets));
}

TEST_CASE_FIXTURE(TwoSlowLoops, "waiters that were late get the whole rate, and not one token in each turn") {
  limiter.set_rate({1000, 1s});
  for (int ticket = 0; ticket < 500; ++ticket) coro::spawn(first, pass(first, ticket));
  for (int turn = 0; turn < 5; ++turn) first.poll();
  stall(1s);
  for (int frame = 0; frame < 150; ++frame) {
    first.poll();
    first.stall(5ms);
  }
  CHECK(tickets.size() == 500);
  CHECK(std::ranges::is_sorted(tickets));
  first.run();
}

TEST_CASE("time_until agrees with try_acquire while a waiter is a little overdue") {
  VirtualLoop loop;
  RateLimiter limiter(loop, Rate{200, 1s}, 1);
  REQUIRE(limiter.try_acquire());
  const auto wait = [&]() -> coro::Task<> { co_await limiter.async_acquire(loop); };
  coro::spawn(loop, wait());
  loop.poll();
  loop.stall(12ms);
  CHECK(limiter.time_until() == 0ms);
  CHECK(limiter.try_acquire());
  loop.run();
}

}  // namespace
}  // namespace horolog::test
