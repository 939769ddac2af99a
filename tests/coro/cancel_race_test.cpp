// Cancellation against everything that can end a wait, on several threads. The sanitizers do half the checking.

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include <horolog/horolog.hpp>

#include "coro/foreign.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using coro::Task;

constexpr int race_rounds = 2000;

std::chrono::microseconds brief_span(int round) { return std::chrono::microseconds(round * 7 % 60); }

// A sleep would take longer than the races that this is to vary.
void spin_briefly(int round) {
  const auto end = std::chrono::steady_clock::now() + brief_span(round);
  while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

TEST_CASE("timeouts that race with messages lose none and repeat none") {
  std::size_t capacity = 0;
  SUBCASE("a rendezvous") {}
  SUBCASE("a buffer") { capacity = 1; }
  Runtime runtime({.shards = 2});
  chan::Channel<std::unique_ptr<int>> boxes(capacity);
  std::atomic<long> sum = 0;
  std::atomic<int> timeouts = 0;
  // Each timeout is on the other shard from its wait, and is inside a second one.
  const auto receive = [&](Scheduler& near, Scheduler& far) -> Task<> {
    for (int round = 0;; ++round) {
      const auto result = co_await coro::timeout(
          near, brief_span(round + 3), coro::timeout(far, brief_span(round), boxes.async_receive(near)));
      if (!result || !*result) {
        ++timeouts;
      } else if (**result) {
        sum += ****result;
      } else {
        co_return;
      }
    }
  };
  const auto send = [&](Scheduler& near, Scheduler& far) -> Task<> {
    for (int round = 0; round < race_rounds; ++round) {
      auto box = std::make_unique<int>(round);
      for (int attempt = round; box; ++attempt) {
        const auto sent =
            co_await coro::timeout(far, brief_span(attempt), boxes.async_send(near, chan::move_from(box)));
        CHECK(sent.has_value() == (box == nullptr));
      }
      co_await sleep(near, brief_span(round));
    }
  };
  auto first = coro::start(runtime, receive(runtime.shard(0), runtime.shard(1)));
  auto second = coro::start(runtime, receive(runtime.shard(1), runtime.shard(0)));
  auto sender = coro::start(runtime, send(runtime.shard(0), runtime.shard(1)));
  for (int round = 0; round < race_rounds; ++round) {
    spin_briefly(round);
    boxes.send(std::make_unique<int>(round));
  }
  sender.get();
  boxes.close();
  first.get();
  second.get();
  CHECK(sum == long{race_rounds} * (race_rounds - 1));
  CHECK(timeouts > 0);
  CHECK(runtime.pending() == 0);
}

TEST_CASE("timeouts that race with a limiter's tokens lose none") {
  constexpr int tokens = 500;
  Runtime runtime({.shards = 2});
  RateLimiter limiter(runtime, 24h, tokens);
  std::atomic<int> taken = 0;
  const auto take = [&](Scheduler& near, Scheduler& far) -> Task<> {
    for (int round = 0; round < tokens; ++round) {
      // A request for the whole burst holds up those behind it, which are granted theirs when it times out.
      const std::size_t count = round % 3 == 2 ? tokens : 1;
      const auto got = co_await coro::timeout(far, brief_span(round), limiter.async_acquire(near, count));
      if (got) taken += static_cast<int>(count);
    }
  };
  auto first = coro::start(runtime, take(runtime.shard(0), runtime.shard(1)));
  auto second = coro::start(runtime, take(runtime.shard(1), runtime.shard(0)));
  first.get();
  second.get();
  while (limiter.try_acquire()) ++taken;
  CHECK(taken == tokens);
}

TEST_CASE("a timeout, a stop, a cancel and a completion race, and the task ends once") {
  Runtime runtime({.shards = 2});
  for (int round = 0; round < race_rounds; ++round) {
    std::stop_source own;
    std::atomic<int> frames = 0;
    bool has_finished = false;
    const auto work = [&]() -> Task<std::unique_ptr<int>> {
      ++frames;
      const AtExit count([&] { --frames; });
      const DeadlineToken inherited = co_await coro::this_token();
      const std::stop_callback pass_on(inherited, [&] { own.request_stop(); });
      co_await sleep(runtime.shard(1), brief_span(round / 3), own.get_token());
      has_finished = true;
      co_return std::make_unique<int>(round);
    };
    auto handle = coro::start(runtime.shard(0), coro::timeout(runtime.shard(0), brief_span(round), work));
    spin_briefly(round / 5);
    if (round % 3 == 0) own.request_stop();
    if (round % 2 == 0) handle.cancel();
    bool has_value = false;
    try {
      has_value = handle.get().has_value();
    } catch (const coro::Cancelled&) {
      CHECK(round % 2 == 0);
    }
    CHECK(has_value == has_finished);
    CHECK(frames == 0);
  }
  CHECK(runtime.pending() == 0);
}

TEST_CASE("an owner is destroyed at any moment of its tasks' lives") {
  Runtime runtime({.shards = 2});
  for (int round = 0; round < race_rounds; ++round) {
    struct Server {
      int steps[2] = {0, 0};
      std::atomic<int> frames = 0;
      chan::Channel<int> numbers;
    };
    auto server = std::make_unique<Server>();
    const auto work = [&runtime](Server& self, std::size_t side) -> Task<> {
      ++self.frames;
      const AtExit count([&] { --self.frames; });
      Scheduler& near = runtime.shard(side);
      Scheduler& far = runtime.shard(1 - side);
      AsyncTicker ticker(near, 1us);
      for (;; ++self.steps[side]) {
        if (side == 0) co_await coro::timeout(far, 10us, self.numbers.async_send(near, 1));
        if (side == 1) co_await coro::timeout(far, 10us, self.numbers.async_receive(near));
        co_await ticker.next();
        co_await coro::start(near, coro::resume_on(near));
      }
    };
    {
      const auto handle = coro::start(runtime.shard(0), work(*server, 0));
      coro::TaskGroup group(runtime.shard(1));
      group.spawn(work(*server, 1));
      spin_briefly(round);
      if (round % 4 == 0) sleep_for(brief_span(round));
      if (round % 5 == 0) group.cancel();
    }
    CHECK(server->frames == 0);
  }
  runtime.wait_idle();
  CHECK(runtime.pending() == 0);
}

TEST_CASE("an owner's destructor races with the return of a foreign wait, and with its scheduler's") {
  for (int round = 0; round < race_rounds / 4; ++round) {
    auto runtime = std::make_unique<Runtime>(RuntimeOptions{.shards = 1});
    Signal signal;
    auto resumed = std::make_unique<int>(0);
    const auto held = std::make_shared<int>();
    auto handle = coro::start(*runtime, [&signal, held, count = resumed.get()]() -> Task<> {
      co_await signal.wait();
      ++*count;
    });
    while (!signal.has_waiter()) std::this_thread::yield();
    {
      const std::jthread resumer([&] { signal.resume(); });
      const std::jthread closer([&] { runtime.reset(); });
      spin_briefly(round);
      handle = {};
      resumed.reset();
    }
    CHECK(held.use_count() == 1);
  }
}

TEST_CASE("a Loop's tasks are cancelled from another thread, and time out while they are on one") {
  Loop loop;
  Runtime runtime({.shards = 1});
  const auto travel = [&]() -> Task<> {
    for (;;) {
      co_await coro::resume_on(runtime);
      co_await coro::resume_on(loop);
    }
  };
  int cancelled = 0;
  for (int round = 0; round < race_rounds / 4; ++round) {
    auto handle = coro::start(loop, [&]() -> Task<> {
      for (int span = round;; ++span) co_await coro::timeout(loop, brief_span(span), travel);
    });
    const std::jthread canceller([&] {
      spin_briefly(round);
      handle.cancel();
    });
    loop.run();
    cancelled += static_cast<int>(handle.cancelled());
  }
  CHECK(cancelled == race_rounds / 4);
}

TEST_CASE("a task can be cancelled while another thread takes the tokens that it waits for") {
  Runtime runtime({.shards = 1});
  RateLimiter limiter(runtime, Rate{20'000, 1s}, 1);
  const auto keep_passing = [&]() -> Task<> {
    for (;;) co_await limiter.async_acquire(runtime);
  };
  for (int round = 0; round < 5 * race_rounds; ++round) {
    coro::TaskHandle<> task = coro::start(runtime, keep_passing());
    const auto end = std::chrono::steady_clock::now() + 20us + 2 * brief_span(round);
    while (std::chrono::steady_clock::now() < end) static_cast<void>(limiter.try_acquire());
    task.cancel();
    static_cast<void>(limiter.try_acquire());
  }
  CHECK(limiter.acquire());
}

}  // namespace
}  // namespace horolog::test
