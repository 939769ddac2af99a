// Every case runs on asio::steady_timer too, which shows that it asks for Asio's rules and not for ours.

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <thread>
#include <vector>

#include "asio/flavour.hpp"

namespace horolog::test {
namespace {

TEST_BOTH("waits end in order and never early") {
  net::io_context io;
  Log log;
  const TimePoint start = Timer::clock_type::now();
  Timer late(io, start + 6ms);
  Timer soon(io.get_executor(), start + 3ms);
  Timer past(io, TimePoint::min());
  Timer spanned(io, 7ms);
  CHECK(late.expiry() == start + 6ms);
  CHECK(spanned.expiry() >= start + 7ms);
  CHECK(spanned.expiry() <= real_now() + 7ms);

  spanned.async_wait([&](ErrorCode) { CHECK(real_now() >= spanned.expiry()); });
  late.async_wait(log.handler("late"));
  soon.async_wait(log.handler("soon"));
  soon.async_wait(log.handler("soon-too"));
  past.async_wait(log.handler("past"));
  CHECK(log.text.empty());
  io.run();
  CHECK(log.text == "past:ok soon:ok soon-too:ok late:ok");

  late.expires_after(2ms);
  late.wait();
  CHECK(real_now() >= late.expiry());
}

TEST_BOTH("a cancel and a new expiry abort the waits and count them") {
  net::io_context io;
  Log log;
  Timer timer(io, 1h);
  for (const char* name : {"a", "b", "c"}) timer.async_wait(log.handler(name));
  CHECK(timer.cancel_one() == 1);
  CHECK(log.text.empty());
  CHECK(timer.expires_after(2h) == 2);
  CHECK(timer.cancel() == 0);
  timer.async_wait(log.handler("d"));
  CHECK(timer.cancel() == 1);
  timer.async_wait(log.handler("e"));
  CHECK(timer.expires_at(real_now()) == 1);
  timer.async_wait(log.handler("f"));
  io.run();
  CHECK(log.text == "a:aborted b:aborted c:aborted d:aborted e:aborted f:ok");
  CHECK(timer.cancel_one() == 0);
}

TEST_BOTH("cancelled handlers are run one at a time and in turn with posts") {
  net::io_context io;
  Log log;
  Timer first(io, 1h);
  Timer second(io, 1h);
  first.async_wait(log.handler("first"));
  second.async_wait(log.handler("second"));
  first.cancel();
  net::post(io, [&] { log.text += " post"; });
  second.cancel();
  CHECK(io.run_one() == 1);
  CHECK(log.text == "first:aborted");
  io.run();
  CHECK(log.text == "first:aborted post second:aborted");
}

TEST_BOTH("run goes on while a wait is pending and no longer") {
  net::io_context io;
  Log log;
  auto timer = std::make_unique<Timer>(io, TimePoint::max());
  const Timer never_awaited(io, 1h);
  timer->async_wait(log.handler("wait"));
  io.run_for(5ms);
  CHECK(!io.stopped());

  SUBCASE("cancelled") { timer->cancel(); }
  SUBCASE("given a new expiry") { timer->expires_after(1h); }
  SUBCASE("destroyed") { timer.reset(); }
  io.run();
  CHECK(log.text == "wait:aborted");
}

TEST_BOTH("a wait that has expired cannot be cancelled") {
  net::io_context io;
  Log log;
  Timer first(io, real_now() - 2s);
  Timer second(io, real_now() - 1s);
  first.async_wait([&](ErrorCode) { CHECK(second.cancel() == 0); });
  second.async_wait(log.handler("second"));
  io.run();
  CHECK(log.text == "second:ok");
}

TEST_BOTH("a move takes the waits along") {
  net::io_context io;
  Log log;
  std::vector<Timer> timers;
  for (const char* name : {"a", "b", "c"}) timers.emplace_back(io, 1h).async_wait(log.handler(name));
  Timer moved(std::move(timers[0]));
  CHECK(timers[0].cancel() == 0);
  CHECK(moved.cancel() == 1);

  const TimePoint expiry = real_now() + 2ms;
  timers[0].expires_at(expiry);
  Log expiries;  // kept apart, since an expiry may run ahead of another timer's cancelled wait
  timers[0].async_wait(expiries.handler("reused"));
  moved = std::move(timers[0]);
  CHECK(moved.expiry() == expiry);
  while (!timers.empty()) timers.erase(timers.end() - 1);
  io.run();
  CHECK(log.text == "a:aborted c:aborted b:aborted");
  CHECK(expiries.text == "reused:ok");
  CHECK(real_now() >= expiry);
}

TEST_BOTH("destroying the context drops the handlers and the timers that they own") {
  std::weak_ptr<Timer> pending;
  std::weak_ptr<Timer> cancelled;
  {
    net::io_context io;
    for (std::weak_ptr<Timer>* watched : {&pending, &cancelled}) {
      const auto timer = std::make_shared<Timer>(net::make_strand(io), 1h);
      const auto other = std::make_shared<Timer>(io, 1h);
      timer->async_wait([timer, other](ErrorCode) { FAIL("it was called"); });
      other->async_wait([other](ErrorCode) { FAIL("it was called"); });
      *watched = timer;
    }
    cancelled.lock()->cancel();
  }
  CHECK(pending.expired());
  CHECK(cancelled.expired());
}

TEST_BOTH("an exception from a handler leaves run and loses no other") {
  net::io_context io;
  Log log;
  Timer timer(io);
  Timer later(io, 2ms);
  timer.async_wait([](ErrorCode) { throw std::runtime_error("from a handler"); });
  timer.async_wait(log.handler("same"));
  later.async_wait(log.handler("later"));
  CHECK_THROWS_WITH(io.run(), "from a handler");
  io.run();
  CHECK(log.text == "same:ok later:ok");
}

TEST_BOTH("a handler runs on its own executor and keeps that running") {
  net::io_context io;
  net::io_context other;
  const auto strand = net::make_strand(io);
  net::io_context::strand old_strand(io);
  Timer timer(io, 1ms);
  Timer on_strand(strand, 1ms);
  int calls = 0;
  const auto expects = [&](auto& executor) {
    return [&](ErrorCode) { calls += executor.running_in_this_thread() ? 1 : 100; };
  };
  const auto of_other = other.get_executor();
  timer.async_wait(net::bind_executor(strand, expects(strand)));
  timer.async_wait(net::bind_executor(old_strand, expects(old_strand)));
  timer.async_wait(net::bind_executor(other, expects(of_other)));
  on_strand.async_wait(expects(strand));

  other.poll();
  CHECK(!other.stopped());
  io.run();
  CHECK(calls == 3);
  other.run();
  CHECK(calls == 4);
}

struct Ledger {
  int made = 0;
  int live = 0;
};

template <class T>
struct CountingAllocator {
  using value_type = T;

  explicit CountingAllocator(Ledger& its_ledger) noexcept : ledger(&its_ledger) {}
  template <class Other>
  CountingAllocator(const CountingAllocator<Other>& other) noexcept : ledger(other.ledger) {}

  T* allocate(std::size_t count) {
    ++ledger->made;
    ++ledger->live;
    return std::allocator<T>().allocate(count);
  }

  void deallocate(T* memory, std::size_t count) noexcept {
    --ledger->live;
    std::allocator<T>().deallocate(memory, count);
  }

  bool operator==(const CountingAllocator&) const = default;

  Ledger* ledger;
};

struct HandlerWithAllocator {
  using allocator_type = CountingAllocator<void>;

  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type(ledger); }
  void operator()(ErrorCode /*error*/) const { *live_when_called = ledger.live; }

  Ledger& ledger;
  int* live_when_called;
  std::unique_ptr<int> makes_it_move_only{};
};

TEST_BOTH("a handler's allocator is used and gets its memory back before the call") {
  net::io_context io;
  Ledger ledger;
  int live_when_called = -1;
  Timer timer(io, 1ms);
  timer.async_wait(HandlerWithAllocator{ledger, &live_when_called});
  CHECK(ledger.live == 1);
  SUBCASE("expired") {}
  SUBCASE("cancelled") { timer.cancel(); }
  io.run();
  CHECK(ledger.made == 1);
  CHECK(live_when_called == 0);
}

TEST_BOTH("a future works and so does a thread pool") {
  net::thread_pool pool(2);
  Timer timer(pool, 1ms);
  timer.async_wait(net::use_future).get();
  CHECK(real_now() >= timer.expiry());

  timer.expires_after(1h);
  std::future<void> cancelled = timer.async_wait(net::use_future);
  timer.cancel();
  // The pool ends first, so that one thread both reads and frees the exception. The standard
  // library counts its owners in code that ThreadSanitizer cannot see.
  pool.join();
  CHECK_THROWS(cancelled.get());
}

#if HOROLOG_TEST_HAS_AWAITABLE
template <class Timer>
net::awaitable<void> wait_in_three_ways(int& done) {
  Timer timer(co_await net::this_coro::executor, 1ms);
  co_await timer.async_wait(net::use_awaitable);
  done += real_now() >= timer.expiry() ? 1 : 0;

  auto by_default = net::use_awaitable.as_default_on(std::move(timer));
  co_await by_default.async_wait();
  ++done;

  by_default.expires_after(1h);
  net::post(by_default.get_executor(), [&] { by_default.cancel(); });
  ErrorCode error;
  co_await by_default.async_wait(net::redirect_error(net::use_awaitable, error));
  done += error == net::error::operation_aborted ? 1 : 0;
}

TEST_BOTH("a coroutine can wait with a token of its own or by default") {
  net::io_context io;
  int done = 0;
  net::co_spawn(io, wait_in_three_ways<Timer>(done), net::detached);
  net::co_spawn(net::make_strand(io), wait_in_three_ways<Timer>(done), net::detached);
  io.run();
  CHECK(done == 6);
}
#endif

#if HOROLOG_TEST_HAS_SLOTS
TEST_BOTH("a cancellation slot aborts its own wait alone") {
  net::cancellation_signal outlives_the_context;
  net::io_context io;
  Log log;
  Timer timer(io, 1h);
  net::cancellation_signal signal;
  timer.async_wait(net::bind_cancellation_slot(outlives_the_context.slot(), log.handler("other")));
  for (const auto type :
       {net::cancellation_type::terminal, net::cancellation_type::partial, net::cancellation_type::total}) {
    timer.async_wait(net::bind_cancellation_slot(signal.slot(), log.handler("mine")));
    signal.emit(net::cancellation_type::none);
    io.poll();
    CHECK(log.text.empty());
    signal.emit(type);
    signal.emit(type);
    io.poll();
    CHECK(std::exchange(log.text, "") == "mine:aborted");
  }

  // A slot that is used again belongs to the newer wait.
  timer.async_wait(net::bind_cancellation_slot(signal.slot(), log.handler("old")));
  CHECK(timer.expires_after(1h) == 2);
  timer.async_wait(net::bind_cancellation_slot(signal.slot(), log.handler("new")));
  io.poll();
  signal.emit(net::cancellation_type::terminal);
  io.run();
  CHECK(log.text == "other:aborted old:aborted new:aborted");
}
#endif

// Restarts its timer at random on its own strand, and accounts for every wait.
template <class Timer>
struct Restarter {
  Restarter(net::io_context& io, unsigned seed) : timer(net::make_strand(io)), random(seed) {}

  void step() {
    if (started == 300) return;
    counted_as_cancelled += timer.expires_after(std::chrono::microseconds(random() % 200));
    ++started;
    timer.async_wait([this, expiry = timer.expiry(), number = started](ErrorCode error) {
      ++(error ? aborted : expired);
      if (!error && real_now() < expiry) ++early;
      if (number == started) step();
    });
    if (random() % 2 == 0) net::post(timer.get_executor(), [this] { step(); });
  }

  Timer timer;
  std::minstd_rand random;
  std::size_t started = 0, counted_as_cancelled = 0, aborted = 0, expired = 0, early = 0;
};

TEST_BOTH("with many threads each wait ends once") {
  net::io_context io;
  std::vector<std::unique_ptr<Restarter<Timer>>> all;
  for (unsigned seed = 1; seed <= 16; ++seed) {
    auto& one = *all.emplace_back(std::make_unique<Restarter<Timer>>(io, seed));
    net::post(one.timer.get_executor(), [&one] { one.step(); });
  }
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([&] { io.run(); });
  threads.clear();
  for (const auto& one : all) {
    CHECK(one->aborted + one->expired == 300);
    CHECK(one->aborted == one->counted_as_cancelled);
    CHECK(one->early == 0);
  }
}

TEST_BOTH("a handler that blocks holds up no other") {
  net::io_context io;
  std::promise<void> second_has_run;
  Timer first(net::make_strand(io), 1ms);
  Timer second(io, 1ms);
  SUBCASE("due together") { second.expires_at(first.expiry()); }
  SUBCASE("due later") { second.expires_at(first.expiry() + 5ms); }
  first.async_wait(
      [&](ErrorCode) { CHECK(second_has_run.get_future().wait_for(20s) == std::future_status::ready); });
  second.async_wait([&](ErrorCode) { second_has_run.set_value(); });
  const std::jthread other([&] { io.run(); });
  io.run();
}

TEST_BOTH("a handler that is bound elsewhere does not pass through its timer's strand") {
  net::io_context io;
  const auto of_timer = net::make_strand(io);
  const auto of_handler = net::make_strand(io);
  Timer first(of_timer, 1ms);
  Timer second(of_timer, first.expiry());
  Timer cancelled(of_timer, 1h);
  int runs = 0;
  for (Timer* const timer : {&first, &second, &cancelled}) {
    timer->async_wait(net::bind_executor(of_handler, [&](ErrorCode) {
      CHECK(of_handler.running_in_this_thread());
      CHECK_FALSE(of_timer.running_in_this_thread());
      ++runs;
    }));
  }
  CHECK(cancelled.cancel() == 1);
  io.run();
  CHECK(runs == 3);
}

TEST_BOTH("a handler that is bound to its timer's strand keeps its place among those that are not bound") {
  net::io_context io;
  const auto strand = net::make_strand(io);
  Log log;
  const TimePoint start = real_now();
  Timer first(strand, start + 1ms);
  Timer second(strand, start + 2ms);
  SUBCASE("by the strand itself") { first.async_wait(net::bind_executor(strand, log.handler("first"))); }
  SUBCASE("by a copy that counts as work") {
    const net::any_io_executor work = net::prefer(strand, net::execution::outstanding_work.tracked);
    first.async_wait(net::bind_executor(work, log.handler("first")));
  }
  second.async_wait(log.handler("second"));
  std::this_thread::sleep_for(5ms);
  io.run();
  CHECK(log.text == "first:ok second:ok");
}

TEST_BOTH("a wait that a handler starts does not overtake one that has expired") {
  net::io_context io;
  Log log;
  const TimePoint start = real_now();
  Timer second(io, start + 2ms);
  Timer first(io, start + 1ms);
  Timer third(io);
  second.async_wait(log.handler("second"));
  first.async_wait([&](ErrorCode) {
    third.expires_after(0s);
    third.async_wait(log.handler("third"));
  });
  std::this_thread::sleep_for(5ms);
  io.run();
  CHECK(log.text == "second:ok third:ok");
}

#if HOROLOG_TEST_ASIO_VERSION < 102900
// Boost 1.74's own timer leaves the hook out for this operation, so this case is for ours alone.
TEST_CASE("a handler that a strand has wrapped keeps the steps of a composed operation on that strand") {
  net::io_context io;
  net::io_context::strand strand(io);
  AsioTimer timer(io, 1ms);
  std::optional<bool> was_on_strand;
  auto handler = strand.wrap([](ErrorCode) {});
  net::async_compose<decltype(handler), void(ErrorCode)>(
      [&, has_begun = false](auto& self, ErrorCode error = {}) mutable -> void {
        if (!std::exchange(has_begun, true)) return timer.async_wait(std::move(self));
        was_on_strand = strand.running_in_this_thread();
        self.complete(error);
      },
      handler, timer);
  io.run();
  CHECK(was_on_strand == true);
}

struct HandlerWithConstHook {
  void operator()(ErrorCode /*error*/) const { *log += " handler"; }

  friend void asio_handler_invoke(const auto& function, HandlerWithConstHook* handler) {
    *handler->log += "hook";
    function();
  }

  std::string* log;
};

TEST_CASE("a handler's hook may take its function as const") {
  net::io_context io;
  std::string log;
  AsioTimer timer(io, 1ms);
  timer.async_wait(HandlerWithConstHook{&log});
  io.run();
  CHECK(log == "hook handler");
}
#endif

}  // namespace
}  // namespace horolog::test
