#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <horolog/horolog.hpp>

#include "support/allocations.hpp"
#include "support/coroutines.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::chan::awaited {
namespace {

using coro::Task;
using test::Driver;
using test::Eager;

constexpr auto nothing = [](auto&&...) {};

template <class Coroutine = Task<>>
Coroutine send_up_to(Scheduler& scheduler, Channel<int>& channel, int count) {
  for (int value = 0; value < count; ++value) co_await channel.async_send(scheduler, value);
  channel.close();
}

template <class Coroutine = Task<>>
Coroutine drain(Scheduler& scheduler, Channel<int>& channel, std::vector<int>& into) {
  while (const std::optional<int> value = co_await channel.async_receive(scheduler)) into.push_back(*value);
}

// Awaits the awaiter that it is given, which has by then outlived the expression that made it.
template <class Result>
Eager await_into(auto awaiter, std::optional<Result>& result) {
  result.emplace(co_await std::move(awaiter));
}

bool counts_up_to(const std::vector<int>& values, int count) {
  std::vector<int> expected(static_cast<std::size_t>(count));
  std::iota(expected.begin(), expected.end(), 0);
  return values == expected;
}

TEST_CASE("coroutines pass values in order with each other and with threads") {
  for (const std::size_t capacity : {0U, 3U}) {
    Driver driver;
    Channel<int> between(capacity);
    Channel<int> from_thread(capacity);
    Channel<int> to_thread(capacity);
    std::array<std::vector<int>, 3> received;
    std::atomic<bool> has_drained = false;
    coro::spawn(*driver, send_up_to(*driver, between, 500));
    coro::spawn(*driver, drain(*driver, between, received[0]));
    coro::spawn(*driver, drain(*driver, from_thread, received[1]));
    coro::spawn(*driver, send_up_to(*driver, to_thread, 500));
    std::jthread thread([&] {
      while (const std::optional<int> value = to_thread.receive()) {
        received[2].push_back(*value);
        from_thread.send(*value);
      }
      from_thread.close();
      has_drained = true;
    });
    while (driver.kind() == Driver::Kind::sim && !has_drained) driver.run();
    driver.run();
    thread.join();
    for (const std::vector<int>& values : received) CHECK(counts_up_to(values, 500));
  }
}

TEST_CASE("an awaited select has every kind of case") {
  Sim sim;
  Channel<std::string> lines;
  Ticker ticker(sim, 3s);
  std::stop_source stop;
  std::string log;
  const auto note = [&](const char* what) { return [&log, what](auto&&...) { log += what; }; };
  std::optional<std::size_t> index;
  const auto start = [&] {
    index.reset();
    return await_into(async_select(sim, on(lines, note("line ")), on(ticker, note("tick ")),
                                   on(after(sim, 2s), note("timeout ")), on(stop.get_token(), note("stop "))),
                      index);
  };
  {
    const Eager waiting = start();
    sim.advance(2s - 1ns);
    CHECK(!index);
    sim.advance(1ns);
    CHECK(index == 2);
  }
  {
    const Eager waiting = start();
    sim.advance(500ms);
    ticker.reset(1s);
    sim.run();
    CHECK(index == 1);
    CHECK(sim.now() == TimePoint(3500ms));
  }
  {
    const Eager waiting = start();
    CHECK(lines.try_send("hello"));
    CHECK(!lines.try_send("again"));
    stop.request_stop();
    CHECK(!index);  // it resumes only where a callback would run
    sim.run();
    CHECK(index == 0);
  }
  const Eager stopped = start();
  CHECK(index == 3);
  const Eager polled =
      await_into(async_select_first(sim, on(lines, nothing), otherwise(note("otherwise"))), index);
  CHECK(log == "timeout tick line stop otherwise");
  CHECK(sim.pending() == 0);
}

TEST_CASE("an awaited send moves its value only if it is chosen") {
  Sim sim;
  Channel<std::unique_ptr<int>> channel;
  auto value = std::make_unique<int>(7);
  const auto offer = [](Scheduler& scheduler, auto& to, auto& message) -> Eager {
    co_await async_select(scheduler, on_send(to, std::move(message), nothing),
                          on(after(scheduler, 1s), nothing));
  };
  const Eager refused = offer(sim, channel, value);
  sim.run();
  REQUIRE(value);
  const Eager taken = offer(sim, channel, value);
  CHECK(**channel.try_receive() == 7);
  CHECK(!value);
}

TEST_CASE("a token ends each kind of await on time and loses no message") {
  Sim sim;
  Channel<int> empty;
  Channel<int> unread;
  const Deadline limit(sim, 1s);
  std::optional<std::optional<int>> received;
  std::optional<bool> sent;
  std::optional<std::optional<std::size_t>> index;
  const Eager receiver = await_into(empty.async_receive(sim, limit.token()), received);
  const Eager sender = await_into(unread.async_send(sim, 1, limit.token()), sent);
  const Eager selector = await_into(async_select(sim, on(empty, nothing), limit.token()), index);
  sim.run();
  CHECK(sim.now() == TimePoint(1s));
  CHECK(!received.value());
  CHECK(!sent.value());
  CHECK(!index.value());
  CHECK(!unread.try_receive());

  Channel<int> full(1);
  full.send(5);
  const Eager too_late = await_into(full.async_receive(sim, limit.token()), received);
  CHECK(full.size() == 1);
  const Eager in_time =
      await_into(async_select(sim, on(empty, nothing), on(full, nothing), std::stop_token()), index);
  CHECK(index.value() == 1);
}

TEST_CASE("a timer on another clock is refused and one on the same clock is not") {
  Sim sim;
  Loop loop;
  std::optional<std::size_t> index;
  const auto body = [](Scheduler& scheduler, std::optional<std::size_t>& out) -> Task<> {
    out = co_await async_select(scheduler, on(after(1ms), nothing));
  };
  coro::spawn(sim, body(sim, index));
  CHECK_THROWS_WITH(sim.run(), "horolog: a timer that is awaited must be on the scheduler's clock");
  coro::spawn(loop, body(loop, index));
  loop.run();
  CHECK(index == 0);
}

TEST_CASE("the coroutine and its channel and its scheduler can be destroyed in any order") {
  std::array<int, 4> order{0, 1, 2, 3};
  do {
    for (const bool has_turns : {false, true}) {
      auto loop = std::make_unique<Loop>();
      auto channel = std::make_unique<Channel<int>>();
      auto ticker = std::make_unique<Ticker>(*loop, 1h);
      std::optional<std::size_t> index;
      Eager waiting = await_into(
          async_select(*loop, on(*ticker, nothing), on(*channel, nothing), on(*channel, nothing)), index);
      bool must_resume = false;
      for (const int step : order) {
        if (step == 0) waiting.destroy();
        if (step == 1) ticker.reset();
        if (step == 2) loop.reset();
        if (step == 3) channel.reset();
        if (step == 3) must_resume = has_turns && loop && waiting.frame;
        if (channel && (!loop || !waiting.frame)) CHECK(!channel->try_send(1));
        if (has_turns && loop) loop->poll();
      }
      CHECK(index.has_value() == must_resume);
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a destroyed channel counts as closed but what it had handed over arrives") {
  Sim sim;
  auto channel = std::make_unique<Channel<int>>();
  auto other = std::make_unique<Channel<int>>();
  std::optional<std::optional<int>> first;
  std::optional<std::optional<int>> second;
  std::optional<bool> sent;
  const Eager one = await_into(channel->async_receive(sim), first);
  const Eager two = await_into(channel->async_receive(sim), second);
  const Eager three = await_into(other->async_send(sim, 1), sent);
  CHECK(channel->try_send(7));
  channel.reset();
  other.reset();
  sim.run();
  CHECK(first.value() == 7);
  CHECK(!second.value());
  CHECK(!sent.value());
}

TEST_CASE("a channel may be destroyed just as its waiters come back") {
  Runtime runtime({.shards = 2});
  std::atomic<int> ended = 0;
  const auto body = [](Scheduler& scheduler, Channel<int>& channel, auto span,
                       std::atomic<int>& count) -> test::Detached {
    co_await async_select(scheduler, on(channel, nothing), on(after(scheduler, span), nothing));
    ++count;
  };
  for (int round = 0; round < 2000; ++round) {
    const auto channel = std::make_unique<Channel<int>>();
    for (int each = 0; each < 3; ++each)
      body(runtime, *channel, std::chrono::microseconds(round % 40), ended);
    if (round % 2 == 0) static_cast<void>(channel->try_send(1));
    if (round % 3 == 0) sleep_for(10us);
  }
  runtime.wait_idle();
  CHECK(ended == 6000);
}

TEST_CASE("a channel that is always ready starves no timer and keeps its order") {
  Loop loop;
  Channel<int> channel(1000);
  std::vector<int> received;
  std::size_t received_by_the_timer = 0;
  for (int value = 0; value < 1000; ++value) channel.send(value);
  const Eager draining = drain<Eager>(loop, channel, received);
  loop.set_timeout(0s, [&] {
    received_by_the_timer = received.size();
    for (int value = 1000; value < 1100; ++value) CHECK(channel.try_send(value));
    channel.close();
  });
  loop.run();
  CHECK(received_by_the_timer < 500);
  CHECK(counts_up_to(received, 1100));
}

TEST_CASE("a move or a handler that throws reaches the coroutine") {
  struct Fragile {
    explicit Fragile(const bool& its_switch) : breaks(&its_switch) {}
    Fragile(Fragile&& other) : breaks(other.breaks) {  // NOLINT: it is meant to throw
      if (*breaks) throw std::runtime_error("from a move");
    }
    const bool* breaks;
  };
  Sim sim;
  bool breaks = false;
  Channel<Fragile> channel(1);
  channel.send(Fragile(breaks));
  const auto body = [](Scheduler& scheduler, Channel<Fragile>& from) -> Task<> {
    co_await async_select(scheduler, on(from, [](auto&&) { throw std::runtime_error("from a handler"); }));
  };
  breaks = true;
  coro::spawn(sim, body(sim, channel));
  CHECK_THROWS_WITH(sim.run(), "from a move");
  CHECK(channel.size() == 1);
  breaks = false;
  coro::spawn(sim, body(sim, channel));
  CHECK_THROWS_WITH(sim.run(), "from a handler");
}

TEST_CASE("awaiting allocates nothing") {
  Driver driver;
  Channel<int> channel;
  std::stop_source stop;
  std::size_t allocations = 1;
  const auto body = [](Scheduler& scheduler, Channel<int>& from, DeadlineToken token,
                       std::size_t& count) -> Task<> {
    co_await from.async_receive(scheduler);
    const std::size_t before = test::allocations();
    for (int round = 0; round < 200; ++round) {
      co_await async_select(scheduler, on(from, nothing), on(after(scheduler, 1h), nothing),
                            on(token, nothing));
      co_await from.async_receive(scheduler, token);
    }
    count = test::allocations() - before;
  };
  driver.inside([&] {
    coro::spawn(*driver, body(*driver, channel, stop.get_token(), allocations));
    coro::spawn(*driver, send_up_to(*driver, channel, 401));
  });
  driver.run();
  CHECK(allocations == 0);
}

// Threads and coroutines that all select, with timeouts so short that they race with the messages.
class Crowd {
 public:
  static constexpr int senders = 6;
  static constexpr int each = 1500;

  // They are the same for both kinds of select, which take them by reference.
  auto sending(Scheduler& scheduler, int& next) {
    const auto on_sent = [&next] { ++next; };
    return std::tuple(on_send(channels_[0], int{next}, on_sent), on_send(channels_[1], int{next}, on_sent),
                      on(after(scheduler, std::chrono::microseconds(next % 30)), nothing));
  }

  auto receiving(Scheduler& scheduler) {
    const auto count = [this](std::optional<int> value) {
      ++seen.at(static_cast<std::size_t>(value.value()));
      if (++total_ == senders * each) done_.request_stop();
    };
    return std::tuple(on(channels_[0], count), on(channels_[1], count), on(done_.get_token(), nothing),
                      on(after(scheduler, std::chrono::microseconds(total_ % 30)), nothing));
  }

  static void block_on(auto cases) {
    std::apply([](auto&... all) { select(all...); }, cases);
  }

  static Task<> await(Scheduler& scheduler, auto cases) {
    co_await std::apply([&](auto&... all) { return async_select(scheduler, all...); }, cases);
  }

  Task<> send(Scheduler& scheduler, int sender) {
    for (int next = sender * each; next < (sender + 1) * each;)
      co_await await(scheduler, sending(scheduler, next));
  }

  Task<> receive(Scheduler& scheduler) {
    while (!is_done()) co_await await(scheduler, receiving(scheduler));
  }

  [[nodiscard]] bool is_done() const { return done_.stop_requested(); }

  std::array<std::atomic<int>, std::size_t{senders} * each> seen{};

 private:
  std::array<Channel<int>, 2> channels_{Channel<int>(0), Channel<int>(2)};
  std::atomic<int> total_ = 0;
  std::stop_source done_;
};

TEST_CASE("threads and coroutines that select on shared channels deliver every message once") {
  Crowd crowd;
  Runtime runtime({.shards = 2});
  std::vector<std::jthread> threads;
  for (int pair = 0; pair < 2; ++pair) {
    threads.emplace_back([&, sender = 3 * pair] {
      coro::spawn(runtime, crowd.send(runtime, sender));
      coro::spawn(runtime, crowd.receive(runtime));
      Loop loop;
      coro::spawn(loop, crowd.send(loop, sender + 1));
      coro::spawn(loop, crowd.receive(loop));
      loop.run();
    });
    threads.emplace_back([&, sender = 3 * pair + 2] {
      for (int next = sender * Crowd::each; next < (sender + 1) * Crowd::each;)
        Crowd::block_on(crowd.sending(runtime, next));
    });
    threads.emplace_back([&] {
      while (!crowd.is_done()) Crowd::block_on(crowd.receiving(runtime));
    });
  }
  threads.clear();
  runtime.wait_idle();
  CHECK(std::count(crowd.seen.begin(), crowd.seen.end(), 1) == Crowd::senders * Crowd::each);
}

}  // namespace
}  // namespace horolog::chan::awaited
