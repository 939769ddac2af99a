#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <horolog/horolog.hpp>

#include "support/allocations.hpp"
#include "support/coroutines.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

// One token a second and five at most, with waiters that note when they were served: "a3", or "!a3" if not.
struct Limited {
  Limited() { REQUIRE(limiter->try_acquire(5)); }

  void note(const char* name, bool is_served) {
    log += (is_served ? " " : " !") + (name + std::to_string(sim.now().time_since_epoch() / 1s));
  }

  Eager await(const char* name, std::size_t count, DeadlineToken stop = {}) {
    const bool is_served = co_await limiter->async_acquire(sim, count, stop);
    note(name, is_served);
  }

  void block(const char* name, std::size_t count, const DeadlineToken& stop = {}) {
    threads.emplace_back(sim, [=, this] { note(name, limiter->acquire(count, stop)); });
    sim.settle();
  }

  Sim sim;
  std::unique_ptr<RateLimiter> limiter = std::make_unique<RateLimiter>(sim, 1s, 5);
  std::string log;
  std::deque<Thread> threads;
};

TEST_CASE_FIXTURE(Limited, "a RateLimiter gains a token in each period up to its burst") {
  sim.advance(1s - 1ns);
  CHECK(!limiter->try_acquire());
  CHECK(limiter->try_acquire(0));
  sim.advance(500ms + 1ns);
  CHECK(!limiter->try_acquire(2));
  CHECK(limiter->try_acquire());
  sim.advance(500ms);
  CHECK(limiter->try_acquire());  // the half that was left over has counted
  sim.advance(1h + 500ms);
  CHECK(limiter->try_acquire(5));
  sim.advance(1s - 1ns);
  CHECK(!limiter->try_acquire());  // but nothing has while it was full
}

TEST_CASE_FIXTURE(Limited, "waiters are served in order and nobody overtakes them") {
  const Eager a = await("a", 4);
  block("b", 1);
  const Eager c = await("c", 2);
  block("d", 5);
  sim.advance(3s);
  CHECK(!limiter->try_acquire());
  sim.run();
  CHECK(log == " a4 b5 c7 d12");
}

TEST_CASE_FIXTURE(Limited, "a waiter that gives up takes nothing and the rest move up") {
  const Deadline soon(sim, 3s);
  std::stop_source stop;
  block("a", 5, soon.token());
  const Eager b = await("b", 2);
  Eager destroyed = await("c", 5);
  const Eager d = await("d", 5, stop.get_token());
  block("e", 3);
  const Eager f = await("f", 1);
  destroyed.destroy();
  stop.request_stop();
  sim.run();
  CHECK(log == " !d0 !a3 b3 e5 f6");
}

TEST_CASE_FIXTURE(Limited, "a stall costs the waiters no tokens and gives none to others") {
  const Eager a = await("a", 5);
  const Eager b = await("b", 5);
  const Eager c = await("c", 5);
  sim.jump(11s);
  CHECK(!limiter->try_acquire());
  sim.run();
  CHECK(log == " a11 b11 c15");
}

TEST_CASE_FIXTURE(Limited, "destroying a RateLimiter ends its waits") {
  const Eager a = await("a", 1);
  block("b", 1);
  limiter.reset();
  sim.run();
  CHECK(log == " !b0 !a0");
}

TEST_CASE("a coroutine whose Loop is blocked holds up no other waiter") {
  Loop loop;
  const TimePoint start = loop.now();
  RateLimiter limiter(loop, 5ms, 1);
  CHECK(limiter.acquire());
  bool is_served = false;
  const auto body = [&]() -> Eager { is_served = co_await limiter.async_acquire(loop); };
  const Eager first = body();
  const std::size_t before = allocations();
  CHECK(limiter.acquire());
  CHECK(allocations() == before);
  CHECK(loop.now() >= start + 10ms);
  loop.run();
  CHECK(is_served);
}

TEST_CASE("a RateLimiter refuses what makes no sense and takes any size") {
  Sim sim;
  CHECK_THROWS_WITH_AS(RateLimiter(sim, 0s, 1), doctest::Contains("time per token"), std::invalid_argument);
  CHECK_THROWS_WITH_AS(RateLimiter(sim, 1s, 0), doctest::Contains("burst"), std::invalid_argument);
  RateLimiter once(sim, std::chrono::hours::max(), 3);
  CHECK_THROWS_WITH_AS(once.acquire(4), doctest::Contains("burst"), std::invalid_argument);
  RateLimiter vast(sim, 1ns, SIZE_MAX);
  CHECK(once.try_acquire(3));
  CHECK(vast.try_acquire(SIZE_MAX));
  sim.advance(1s);
  CHECK(vast.try_acquire(1'000'000'000));
  CHECK(!vast.try_acquire());
  sim.advance(std::chrono::hours::max());
  CHECK(!once.try_acquire());
}

TEST_CASE("threads that give up at random never exceed the rate") {
  Runtime runtime;
  const TimePoint start = runtime.now();
  RateLimiter limiter(runtime, 20us, 4);
  std::atomic<long> taken = 0;
  std::atomic<int> too_soon = 0;
  std::vector<std::jthread> threads;
  for (long count = 1; count <= 4; ++count) {
    threads.emplace_back([&, count] {
      for (int round = 0; round < 400; ++round) {
        const Deadline limit(runtime, round % 2 == 0 ? 1h : std::chrono::microseconds(round));
        if (!limiter.acquire(static_cast<std::size_t>(count), limit.token())) continue;
        const long so_far = taken += count;
        if (runtime.now() < start + (so_far - 4) * 20us) ++too_soon;
      }
    });
  }
  threads.clear();
  CHECK(taken >= 2000);
  CHECK(too_soon == 0);
}

}  // namespace
}  // namespace horolog::test
