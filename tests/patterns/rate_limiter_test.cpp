#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <random>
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

TEST_CASE_FIXTURE(Limited,
                  "after a stall the waiters keep their places and get no more than the burst at once") {
  const Eager a = await("a", 5);
  const Eager b = await("b", 5);
  const Eager c = await("c", 5);
  sim.jump(11s);
  CHECK(!limiter->try_acquire());
  sim.run();
  CHECK(log == " a11 b16 c21");
}

TEST_CASE_FIXTURE(Limited, "waiters that wake up to 10 ms late cause no drift") {
  std::deque<Eager> waiters;
  for (int each = 0; each < 200; ++each) waiters.push_back(await("a", 5));
  sim.advance(10ms);
  for (int each = 0; each < 199; ++each) {
    sim.advance(4s);
    sim.jump(1s);
  }
  sim.run();
  CHECK(sim.now() == TimePoint(1000s));
}

TEST_CASE_FIXTURE(Limited, "a new rate holds from now on and also for those who wait") {
  const Eager a = await("a", 4);
  block("b", 2);
  const Eager c = await("c", 3);
  sim.advance(2s);
  limiter->set_rate({2, 1s});
  sim.advance(2s);
  limiter->set_rate({1, 10s});
  CHECK_THROWS_WITH_AS(limiter->set_rate({0, 1s}), doctest::Contains("count"), std::invalid_argument);
  CHECK_THROWS_WITH_AS(limiter->set_rate({1, -1s}), doctest::Contains("span"), std::invalid_argument);
  sim.run();
  CHECK(log == " a3 b4 c34");
  sim.advance(5s);
  limiter->set_rate({1, 1s});
  CHECK(limiter->time_until() == 500ms);  // the half of a token stays
}

TEST_CASE_FIXTURE(Limited, "time_until counts the tokens that are missing and the waiters ahead") {
  sim.advance(250ms);
  CHECK(limiter->time_until() == 750ms);
  CHECK(limiter->time_until(0) == 0s);
  CHECK_THROWS_AS(static_cast<void>(limiter->time_until(6)), std::invalid_argument);
  const Eager a = await("a", 4);
  const Eager b = await("b", 5);
  const std::chrono::nanoseconds wait = limiter->time_until(2);
  CHECK(wait == 10'750ms);
  sim.advance(wait - 1ns);
  CHECK(!limiter->try_acquire(2));
  sim.advance(1ns);
  CHECK(limiter->try_acquire(2));
  sim.advance(1h);
  CHECK(limiter->time_until(5) == 0s);
}

// Tasks that each take some tokens, and note when they went on.
struct Crowd {
  struct Passage {
    int task;
    std::size_t count;
    TimePoint time;
  };

  Crowd(Rate rate, std::size_t burst, SimOptions options = {}) : sim(options), limiter(sim, rate, burst) {}

  template <class Coroutine = coro::Task<>>
  Coroutine pass(int task, std::size_t count = 1, DeadlineToken stop = {}) {
    const bool is_served = co_await limiter.async_acquire(sim, count, stop);
    if (is_served) passages.push_back({task, count, sim.now()});
  }

  Sim sim;
  RateLimiter limiter;
  std::vector<Passage> passages;
};

TEST_CASE("a thousand tasks pass a RateLimiter in order although some must yield") {
  Crowd crowd({1, 100ms}, 200);
  std::deque<Eager> eager;
  SUBCASE("spawned") {
    for (int task = 0; task < 1000; ++task) coro::spawn(crowd.sim, crowd.pass(task));
  }
  SUBCASE("started at once") {
    for (int task = 0; task < 1000; ++task) eager.push_back(crowd.pass<Eager>(task));
    CHECK(!crowd.limiter.try_acquire());  // those that have yielded have their places
  }
  crowd.sim.run();
  REQUIRE(crowd.passages.size() == 1000);
  for (int task = 0; const Crowd::Passage& passage : crowd.passages) {
    REQUIRE(passage.time == TimePoint(std::max(task - 199, 0) * 100ms));
    REQUIRE(passage.task == task++);
  }
}

TEST_CASE("a waiter of a RateLimiter wakes once") {
  Crowd crowd({1, 100ms}, 1);
  std::deque<Eager> waiters;
  for (int task = 0; task < 101; ++task) waiters.push_back(crowd.pass<Eager>(task));
  crowd.sim.run();
  CHECK(crowd.sim.stats().fired == 100);
}

TEST_CASE("in the second after a stall only the burst and the rate pass") {
  Crowd crowd({1, 100ms}, 2);
  for (int task = 0; task < 100; ++task) coro::spawn(crowd.sim, crowd.pass(task));
  crowd.sim.advance(0s);
  crowd.passages.clear();
  crowd.sim.jump(5s);
  crowd.sim.advance(1s);
  CHECK(crowd.passages.size() == 12);
  crowd.sim.run();
  CHECK(std::ranges::is_sorted(crowd.passages, {}, &Crowd::Passage::task));
}

// A callback that sleeps keeps the Sim's coroutines from running, as on a busy Loop, while its Threads go on.
TEST_CASE("a waiter that is held up keeps first place and the next is served on time") {
  Crowd crowd({1, 100ms}, 1, {.auto_advance = true});
  Sim& sim = crowd.sim;
  REQUIRE(crowd.limiter.try_acquire());
  const Eager held_up = crowd.pass<Eager>(0);
  std::deque<Thread> callers;
  for (int caller = 1; caller <= 14; ++caller) {
    callers.emplace_back(sim, [&, caller] {
      const Deadline patience(sim, caller <= 10 ? 50ms : 1h);
      if (crowd.limiter.acquire(1, patience.token())) crowd.passages.push_back({caller, 1, sim.now()});
    });
    sim.settle();
  }
  sim.post([&] { sleep_for(sim, 250ms); });
  sim.run();
  std::vector<int> order;
  order.reserve(crowd.passages.size());
  for (const Crowd::Passage& passage : crowd.passages) order.push_back(passage.task);
  REQUIRE(order == std::vector{11, 12, 0, 13, 14});
  CHECK(crowd.passages[0].time <= TimePoint(200ms));
  CHECK(crowd.passages[2].time == crowd.passages[1].time + 100ms);
}

TEST_CASE("a task whose scheduler runs once in each frame is not starved by a thread") {
  for (const std::size_t burst : {1U, 50U}) {
    Crowd crowd({1000, 1s}, burst, {.auto_advance = true});
    Sim& sim = crowd.sim;
    int of_thread = 0;
    const Thread thread(sim, [&](const std::stop_token& stop) {
      while (crowd.limiter.acquire(1, stop)) ++of_thread;
    });
    const auto keep_passing = [&]() -> coro::Task<> {
      for (int round = 0; round < 1000; ++round) co_await crowd.pass(round);
    };
    coro::spawn(sim, keep_passing());
    Timer frame(sim, 0s, [&] {
      sleep_for(sim, 16ms);
      if (sim.now() < TimePoint(2s)) frame.start(0s);
    });
    sim.advance(1990ms);
    CHECK(crowd.passages.size() >= 20);
    CHECK(of_thread >= 1200);
  }
}

static_assert(alignof(RateLimiter) <= alignof(std::max_align_t), "a coroutine's frame has no more");

TEST_CASE("a RateLimiter keeps its bound and serves everyone through stalls and stops") {
  for (unsigned seed = 1; seed <= 150; ++seed) {
    CAPTURE(seed);
    std::minstd_rand random(seed);
    const std::chrono::microseconds per_token(100 << random() % 9);
    const std::size_t burst = 1 + random() % 8;
    Crowd crowd({1, per_token}, burst, {.auto_advance = true, .seed = seed});
    const auto up_to = [&](auto most) { return most * static_cast<int>(random() % 101) / 100; };
    std::deque<Eager> waiters;
    std::deque<Deadline> limits;
    std::size_t must_pass = 0;
    const auto try_some = [&] {
      const std::size_t count = 1 + random() % burst;
      if (crowd.limiter.try_acquire(count)) crowd.passages.push_back({-1, count, crowd.sim.now()});
    };
    for (int step = 0; step < 200; ++step) {
      switch (random() % 8) {
        case 0: crowd.sim.jump(up_to(30'000us)); break;
        case 1: crowd.sim.advance(up_to(10 * per_token)); break;
        case 2: try_some(); break;
        case 3:  // the scheduler is busy, and grants are made that nobody collects
          crowd.sim.post([&] {
            for (int round = 0; round < 8; ++round) sleep_for(crowd.sim, up_to(8000us)), try_some();
          });
          break;
        case 4:
          waiters.push_back(crowd.pass<Eager>(-1, 1 + random() % burst,
                                              limits.emplace_back(crowd.sim, up_to(20 * per_token)).token()));
          break;
        default: waiters.push_back(crowd.pass<Eager>(static_cast<int>(must_pass++), 1 + random() % burst));
      }
    }
    crowd.sim.run();
    const auto& passages = crowd.passages;
    CHECK(static_cast<std::size_t>(
              std::ranges::count_if(passages, [](auto each) { return each.task >= 0; })) == must_pass);
    bool is_within_bound = true;
    for (auto first = passages.begin(); first != passages.end(); ++first) {
      std::size_t total = 0;
      for (auto last = first; last != passages.end(); ++last) {
        total += last->count;
        is_within_bound &=
            total <= burst + static_cast<std::size_t>((last->time - first->time + 10ms) / per_token);
      }
    }
    REQUIRE(is_within_bound);
  }
}

TEST_CASE("a rate whose tokens take no whole number of nanoseconds is kept") {
  constexpr std::size_t chunk = 1500;
  for (const std::uint64_t rate : {7ULL, 300'000'000ULL, 299'792'459ULL, 12'500'000'000ULL}) {
    CAPTURE(rate);
    Sim sim({.auto_advance = true});
    RateLimiter by_rate(sim, Rate{rate, 1s}, chunk);
    RateLimiter by_time(sim, std::chrono::duration<double>(1.0 / static_cast<double>(rate)), chunk);
    for (RateLimiter* const limiter : {&by_rate, &by_time}) {
      REQUIRE(limiter->try_acquire(chunk));
      const TimePoint start = sim.now();
      for (int round = 0; round < 2000; ++round) limiter->acquire(chunk);
      const double seconds = std::chrono::duration<double>(sim.now() - start).count();
      const double expected = 2000.0 * chunk / static_cast<double>(rate);
      CHECK(seconds >= expected * (1 - 1e-12));
      CHECK(seconds <= expected * 1.0001);
    }
  }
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
  const int negative = -1;
  CHECK_THROWS_WITH_AS(RateLimiter(sim, 1s, negative), doctest::Contains("burst"), std::invalid_argument);
  CHECK_THROWS_WITH_AS(RateLimiter(sim, {5, 1s}, negative), doctest::Contains("burst"),
                       std::invalid_argument);
  CHECK_THROWS_WITH_AS(RateLimiter(sim, Rate{static_cast<std::uint64_t>(-1), 1s}, 1),
                       doctest::Contains("count"), std::invalid_argument);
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

TEST_CASE("a RateLimiter counts right after any idle time at any rate") {
  for (const std::uint64_t count : {3ULL, 1'000'000'007ULL, 999'999'999'999'989ULL}) {
    Sim sim;
    RateLimiter limiter(sim, Rate{count, 1s}, 1'000'000'000);
    for (const std::chrono::years idle :
         {std::chrono::years(0), std::chrono::years(40), std::chrono::years(90)}) {
      sim.advance(idle);
      CHECK(limiter.try_acquire(1'000'000'000));
      CHECK(!limiter.try_acquire());
      const std::chrono::nanoseconds wait = limiter.time_until(3'000'000);
      sim.advance(wait - 1ns);
      CHECK(!limiter.try_acquire(3'000'000));
      sim.advance(1ns);
      CHECK(limiter.try_acquire(3'000'000));
    }
  }
}

TEST_CASE("threads that take tokens without the lock get each one once") {
  Sim sim;
  RateLimiter limiter(sim, Rate{1000, 1s}, 50'000);
  std::atomic<int> taken = 0;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) taken += limiter.try_acquire() ? 1 : 0;
    });
  }
  for (int round = 0; round < 2000; ++round) {
    limiter.set_rate(round % 2 == 0 ? Rate{1000, 1s} : Rate{1, 3ms});
    sim.advance(3ms);
  }
  threads.clear();
  while (limiter.try_acquire()) ++taken;
  CHECK(taken >= 50'000);  // time that passed while it was still full brought nothing
  CHECK(taken <= 50'000 + 4000);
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
