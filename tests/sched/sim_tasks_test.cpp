// How a Sim treats tasks, beside the test and its Threads.

#include <thread>

#include <horolog/horolog.hpp>

#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

void skip_where_turns_are_slow() {
  if (under_sanitizer()) skip("millions of turns take minutes there");
#ifdef _WIN32
  skip("millions of turns take minutes under Wine");
#endif
}

coro::Task<> receive_one(Sim& sim, chan::Channel<int>& channel, std::optional<int>& received) {
  received = co_await channel.async_receive(sim);
}

coro::Task<> send_after(Sim& sim, Duration delay, chan::Channel<int>& channel, int count) {
  co_await sleep(sim, delay);
  for (int value = 1; value <= count; ++value) co_await channel.async_send(sim, value);
}

// Receives until that value comes, and passes it on a second later.
coro::Task<> forward_last(Sim& sim, chan::Channel<int>& from, int last, chan::Channel<int>& to) {
  std::optional<int> value;
  while (value != last) value = co_await from.async_receive(sim);
  co_await sleep(sim, 1s);
  co_await to.async_send(sim, last);
}

TEST_CASE("run returns when only a blocked task and an unreferenced ticker are left") {
  chan::Channel<int> channel;
  std::optional<int> received;
  Sim sim;
  int ticks = 0;
  Ticker ticker(sim, 1s, [&] {
    if (++ticks > 100) throw std::runtime_error("run() goes on");
  });
  ticker.unref();
  coro::spawn(sim, receive_one(sim, channel, received));
  sim.set_timeout(2500ms, [] {});
  sim.run();
  CHECK(ticks == 2);
  CHECK_FALSE(sim.alive());

  CHECK(channel.try_send(7));
  CHECK(sim.alive());
  sim.run();
  CHECK(received == 7);
  CHECK(sim.pending() == 1);
}

TEST_CASE("a wait for a Thread runs the tasks that are due now and moves no clock") {
  chan::Channel<int> channel;
  Sim sim;
  std::optional<int> received;
  sim.set_timeout(1ns, [] { FAIL_CHECK("the clock has moved"); });
  coro::spawn(sim, send_after(sim, 0s, channel, 1));
  Thread receiver(sim, [&] { received = channel.receive(); });
  receiver.join();
  CHECK(received == 1);
  CHECK(sim.now() == TimePoint());
}

TEST_CASE("without Threads a wait runs the tasks that are due now") {
  chan::Channel<int> channel;
  Sim sim;
  coro::spawn(sim, send_after(sim, 0s, channel, 2));
  CHECK(channel.receive() == 1);
  CHECK(chan::select(chan::on(channel, [](std::optional<int>) {}), chan::on(chan::after(sim, 1s), [] {})) ==
        0);
  CHECK(sim.now() == TimePoint());
}

TEST_CASE("with auto_advance and no Thread a plain receive moves the clock for a task") {
  chan::Channel<int> channel;
  Sim sim({.auto_advance = true});
  {
    const Sim gone;
  }
  coro::spawn(sim, send_after(sim, 1h, channel, 1));
  CHECK(channel.receive() == 1);
  CHECK(sim.now() == TimePoint(1h));

  sim.set_timeout(1s, [] { throw std::runtime_error("from a callback"); });
  CHECK_THROWS_WITH(channel.receive(), "from a callback");
  Sim other;  // this thread takes turns only for the length of each wait
  Thread(other, [] {}).join();
}

TEST_CASE("with auto_advance and no Thread a wait that nothing can end is reported") {
  chan::Channel<int> silent;
  Sim sim({.auto_advance = true, .patience = 200ms});
  const auto report = doctest::Contains("deadlock:\n  the test waits in a");
  SUBCASE("a receive") { CHECK_THROWS_WITH_AS(silent.receive(), report, std::logic_error); }
  SUBCASE("an endless sleep") {
    CHECK_THROWS_WITH_AS(sleep_until(sim, TimePoint::max()), report, std::logic_error);
  }
  SUBCASE("beside a ticker that posts") {
    const Ticker ticker(sim, 1s, [&] { sim.post([] {}); });
    CHECK_THROWS_WITH_AS(silent.receive(), doctest::Contains("the whole of SimOptions::patience"),
                         std::logic_error);
  }
  SUBCASE("beside a ticker that is always overdue") {
    const Ticker ticker(sim, 1s, [&] { sleep_for(sim, 2s); });
    CHECK_THROWS_WITH_AS(silent.receive(), report, std::logic_error);
  }
  SUBCASE("in a callback") {
    sim.post([&] { silent.receive(); });
    CHECK_THROWS_WITH_AS(sim.run(), report, std::logic_error);
  }
}

coro::Task<> send_slowly(Sim& sim, chan::Channel<int>& channel, int count) {
  for (int value = 1; value <= count; ++value) {
    co_await sleep(sim, 1s);
    std::this_thread::sleep_for(10ms);
    co_await channel.async_send(sim, value);
  }
}

TEST_CASE("tasks that pass messages as the clock moves may take longer than the patience") {
  constexpr int messages = 120;
  chan::Channel<int> between;
  chan::Channel<int> result(1);
  Sim sim({.auto_advance = true, .patience = 1s});
  coro::spawn(sim, send_slowly(sim, between, messages));
  coro::spawn(sim, forward_last(sim, between, messages, result));
  CHECK(result.receive() == messages);
}

TEST_CASE("a wait with a guard in real time runs the tasks and Threads on which it depends") {
  chan::Channel<int> channel;
  bool auto_advance = false;
  SUBCASE("those that are due now") {}
  SUBCASE("with auto_advance") { auto_advance = true; }
  const std::chrono::seconds delay = auto_advance ? 1h : 0h;
  Sim sim({.auto_advance = auto_advance});
  const Deadline guard(20s);
  const auto arrives = [&] {
    return chan::select(chan::on(channel, [](std::optional<int>) {}), chan::on(guard.token(), [] {})) == 0;
  };
  coro::spawn(sim, send_after(sim, delay, channel, 1));
  REQUIRE(arrives());
  const Thread sender(sim, [&] {
    sleep_for(sim, delay);
    channel.send(2);
  });
  CHECK(arrives());
  CHECK(sim.now() == TimePoint(2 * delay));
}

TEST_CASE("a Thread that waits with a guard in real time passes the turn on") {
  chan::Channel<int> channel;
  Sim sim({.patience = 2s});
  std::chrono::milliseconds span = 1h;
  std::optional<std::size_t> chosen;
  Thread receiver(sim, [&] {
    const Deadline guard(span);
    chosen = chan::select(chan::on(channel, [](std::optional<int>) {}), chan::on(guard.token(), [] {}));
  });
  SUBCASE("to the test") {
    sim.settle();
    channel.send(1);
    receiver.join();
    CHECK(chosen == 0U);
  }
  SUBCASE("and the guard ends a hopeless wait, later than a deadlock would be reported") {
    span = 300ms;
    receiver.join();
    CHECK(chosen == 1U);
  }
}

TEST_CASE("a Thread's destructor waits for a guard in real time, also after the test has heard of an error") {
  chan::Channel<int> silent;
  Sim sim;
  CHECK_THROWS_AS(Thread(sim, [] { throw std::range_error("expected"); }).join(), std::range_error);
  std::optional<std::size_t> chosen;
  {
    const Thread receiver(sim, [&] {
      const Deadline guard(20ms);
      chosen = chan::select(chan::on(silent, [](std::optional<int>) {}), chan::on(guard.token(), [] {}));
    });
  }
  CHECK(chosen == 1U);
  CHECK_NOTHROW(sim.settle());
}

TEST_CASE("a guard in real time ends a hopeless wait and a sleep in real time runs nothing") {
  chan::Channel<int> silent;
  Sim sim({.auto_advance = true, .patience = 10ms});
  std::optional<Ticker> ticker;
  SUBCASE("with nothing to do") {}
  SUBCASE("beside a ticker") {
    ticker.emplace(sim, 1s, [] {});
  }
  sleep_for(5ms);
  CHECK(sim.now() == TimePoint());
  const Deadline guard(30ms);
  CHECK(chan::select(chan::on(silent, [](std::optional<int>) {}), chan::on(guard.token(), [] {})) == 1);
}

TEST_CASE("a guard in real time ends a hopeless wait on the Sim's clock, which is then no deadlock") {
  Sim sim({.auto_advance = true, .patience = 2s});
  DelayQueue<int> empty(sim);
  const auto guard = [] { return Deadline(400ms).token(); };
  SUBCASE("a pop") { CHECK(!empty.pop(guard())); }
  SUBCASE("a select") {
    chan::Timer stopped(sim, 1h);
    stopped.stop();
    CHECK(chan::select(chan::on(stopped, [] {}), chan::on(guard(), [] {})) == 1);
  }
  SUBCASE("a sleep") { CHECK(!sleep_for(sim, std::chrono::hours::max(), guard())); }
  SUBCASE("a Thread's pop") {
    std::optional<int> key = 1;
    Thread(sim, [&] { key = empty.pop(guard()); }).join();
    CHECK(!key);
  }
  CHECK(sim.now() == TimePoint());
}

TEST_CASE("a plain thread can spawn the task for which the test waits") {
  chan::Channel<int> channel;
  Sim sim({.auto_advance = true, .patience = 10min});
  const std::jthread plain([&] {
    sleep_for(5ms);
    coro::spawn(sim, send_after(sim, 1s, channel, 1));
  });
  CHECK(channel.receive() == 1);
}

TEST_CASE("a plain receive leaves alone a Sim that another thread has advanced or destroyed") {
  chan::Channel<int> channel;
  auto sim = std::make_unique<Sim>(SimOptions{.auto_advance = true});
  SUBCASE("advanced") {
    std::jthread([&] { sim->advance(1s); }).join();
    sim->post([] { FAIL_CHECK("it ran in the maker"); });
  }
  SUBCASE("destroyed") {
    std::jthread([&] { sim.reset(); }).join();
  }
  const std::jthread plain([&] {
    sleep_for(5ms);
    channel.send(1);
  });
  CHECK(channel.receive() == 1);
}

TEST_CASE("tasks that pass three million messages in one instant are neither a livelock nor a deadlock") {
  skip_where_turns_are_slow();
  constexpr int messages = 3'000'000;
  chan::Channel<int> between;
  chan::Channel<int> result(1);
  Sim sim({.auto_advance = true, .patience = 200ms});
  coro::spawn(sim, send_after(sim, 0s, between, messages));
  coro::spawn(sim, forward_last(sim, between, messages, result));
  SUBCASE("in run") { sim.run(); }
  SUBCASE("in a wait") {}
  CHECK(result.receive() == messages);
}

coro::Task<> keep_receiving(Sim& sim, chan::Channel<int>& channel) {
  for (;;) {
    co_await channel.async_receive(sim);
    co_await sleep(sim, 1ns);
  }
}

TEST_CASE("a livelock is reported after messages have stopped and also from a wait") {
  skip_where_turns_are_slow();
  chan::Channel<int> channel;
  Sim sim({.auto_advance = true});
  coro::spawn(sim, send_after(sim, 0s, channel, 10));
  coro::spawn(sim, keep_receiving(sim, channel));
  Timer spinning(sim, 9ns, [&] { spinning.start(0s); });
  chan::Channel<int> silent;
  CHECK_THROWS_WITH_AS(silent.receive(), doctest::Contains("livelock"), std::logic_error);
}

TEST_CASE("a Thread that yields between messages is no livelock but one that only yields is") {
  skip_where_turns_are_slow();
  constexpr int rounds = 1'100'000;
  chan::Channel<int> channel(1);
  Sim sim;
  int round = 0;
  const Thread worker(sim, [&] {
    for (; round < rounds; ++round) {
      channel.send(round);
      channel.receive();
      sleep_for(sim, 0s);
    }
    for (;;) sleep_for(sim, 0s);
  });
  CHECK_THROWS_WITH_AS(sim.settle(), doctest::Contains("livelock"), std::logic_error);
  CHECK(round == rounds);
}

}  // namespace
}  // namespace horolog::test
