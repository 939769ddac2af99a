// The promises, on a Loop, a Runtime and a Sim alike. Each name begins with the promise's number.

#include <array>
#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <horolog/sched/interruptible_timer.hpp>
#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>
#include <horolog/wall_timer.hpp>

#include "support/allocations.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

// A capture that calls a function when it is destroyed, and cannot be copied.
template <class F>
auto on_destruction(F function) {
  const auto call = [](F* stored) { (*std::unique_ptr<F>(stored))(); };
  return std::unique_ptr<F, decltype(call)>(new F(std::move(function)));
}

TEST_CASE("1 a callback never starts before its deadline") {
  Driver driver;
  int fired = 0;
  for (int index = 0; index < 200; ++index) {
    const auto delay = index * 37us;
    driver->set_timeout(delay, [&, due = driver->now() + delay] {
      CHECK(driver->now() >= due);
      ++fired;
    });
  }
  driver.run();
  CHECK(fired == 200);
  CHECK(driver->stats().fired == 200);
}

TEST_CASE("1 start measures from the call even after long work in a callback") {
  Driver driver;
  TimePoint started;
  TimePoint fired;
  Timer timer(*driver, [&] { fired = driver->now(); });
  driver.inside([&] {
    driver.work_for(15ms);
    started = driver->now();
    timer.start(10ms);
  });
  driver.run();
  CHECK(fired - started >= 10ms);
}

TEST_CASE("1 deadline and remaining describe the pending run") {
  Driver driver;
  Timer timer(*driver, [] {});
  CHECK_FALSE((timer.pending() || timer.deadline() || timer.remaining()));
  for (int round = 0; round < 1000; ++round) {
    const TimePoint before = driver->now();
    for (int start = 0; start <= round % 20; ++start) timer.start(1h);  // also in bursts
    const TimePoint after = driver->now();
    REQUIRE(*timer.deadline() >= before + 1h);
    REQUIRE(*timer.deadline() <= after + 1h + 36ms);  // ten millionths
    REQUIRE(*timer.remaining() <= 1h + 36ms);
  }
  CHECK(driver->pending() == 1);
}

TEST_CASE("1 slack rounds a deadline up to a power of two") {
  Driver driver;
  Timer timer(*driver, [] {});
  const TimePoint before = driver->now();
  timer.start(1h, Slack{1ms});
  CHECK(timer.deadline()->time_since_epoch() % 524'288ns == 0ns);
  CHECK(*timer.deadline() >= before + 1h);
  CHECK(*timer.deadline() <= driver->now() + 1h + 1ms);

  WallTimer wall(*driver, [] {});
  wall.start(1h, Slack{1ms});
  const Nanos rounded = AnyWallTime(*wall.deadline()).nanos();
  CHECK(coalesce(rounded, 1'000'000) - rounded < 1000);  // libc++ reports whole microseconds
}

TEST_CASE("2 timers fire by deadline with ties in the order of their last start") {
  Driver driver;
  std::string order;
  Timer a(*driver, [&] { order += 'a'; });
  Timer b(*driver, [&] { order += 'b'; });
  Timer c(*driver, [&] { order += 'c'; });
  Timer d(*driver, [&] { order += 'd'; });
  driver.inside([&] {
    const TimePoint base = driver->now();
    a.start_at(base + 1ms);
    b.start_at(base + 2ms);
    c.start_at(base + 2ms);
    d.start_at(base + 2ms - 1ns);
    a.start_at(base + 2ms);
    b.start_at(base + 2ms);
    driver.work_for(5ms);  // a stall
  });
  driver.run();
  CHECK(order == "dcab");
}

TEST_CASE("2 a burst of equal delays fires in the order of starting") {
  Driver driver;
  int next = 0;
  for (int index = 0; index < 5000; ++index)
    driver->set_timeout(1ms, [&next, index] { REQUIRE(next++ == index); });
  driver.run();
  CHECK(next == 5000);
}

TEST_CASE("2 a deadline before the latest turn counts as that turn's time") {
  Driver driver;
  std::string order;
  Timer a(*driver, [&] { order += 'a'; });
  Timer b(*driver, [&] { order += 'b'; });
  driver.inside([&] {
    a.start_at(driver->now() - 1h);
    b.start_at(TimePoint::min());
    CHECK(a.deadline() == b.deadline());
    CHECK(*a.remaining() == 0ns);
  });
  driver.run();
  CHECK(order == "ab");
}

TEST_CASE("3 each call reports whether it cancelled a pending run") {
  Driver driver;
  int fired = 0;
  Timer timer(*driver, [&] {
    CHECK_FALSE(timer.stop());
    ++fired;
  });
  CHECK_FALSE(timer.stop());
  CHECK_FALSE(timer.start(1h));
  CHECK(timer.start(2h));
  CHECK(timer.start(1min));
  CHECK(timer.stop());
  CHECK_FALSE(timer.start(1h));
  CHECK(timer.stop_and_wait());
  CHECK_FALSE(timer.start(0s));
  driver.run();
  CHECK_FALSE(timer.stop_and_wait());
  CHECK(fired == 1);
}

TEST_CASE("3 a callback can stop or restart or destroy a timer that is due in the same turn") {
  Driver driver;
  std::string order;
  Timer stopped(*driver, [&] { order += 's'; });
  Timer restarted(*driver, [&] { order += 'r'; });
  auto destroyed = std::make_unique<Timer>(*driver, [&] { order += 'd'; });
  Timer untouched(*driver, [&] { order += 'u'; });
  Timer first(*driver, [&] {
    CHECK(stopped.stop());
    CHECK(restarted.start(1ms));
    destroyed.reset();
  });
  driver.inside([&] {
    const TimePoint due = driver->now() + 1ms;
    for (Timer* timer : {&first, &stopped, &restarted, destroyed.get(), &untouched}) timer->start_at(due);
  });
  driver.run();
  CHECK(order == "ur");
}

TEST_CASE("3 clear is true once and never reaches a stranger's timer") {
  Driver driver;
  Driver other(driver.kind());
  const TimerId foreign = other->set_timeout(1h, [] {});
  const TimerId cleared = driver->set_timeout(1h, [] {});
  CHECK_FALSE(driver->clear(foreign));
  CHECK(driver->clear(cleared));
  const TimerId spent = driver->set_timeout(0s, [] {});
  driver.run();
  const TimerId reusing_the_slot = driver->set_timeout(1h, [] {});
  for (const TimerId stale : {cleared, spent, TimerId()}) CHECK_FALSE(driver->clear(stale));
  CHECK(driver->clear(reusing_the_slot));
}

TEST_CASE("3 from its own callback a timeout is spent and an interval can be cleared") {
  Driver driver;
  TimerId timeout;
  TimerId interval;
  int ticks = 0;
  bool freed = false;
  driver.inside([&] {
    timeout = driver->set_timeout(1ms, [&] { CHECK_FALSE(driver->clear(timeout)); });
    interval = driver->set_interval(1ms, [&, capture = on_destruction([&] { freed = true; })] {
      if (++ticks == 3) CHECK(driver->clear(interval));
      CHECK_FALSE(freed);
    });
  });
  driver.run();
  CHECK(ticks == 3);
  CHECK(freed);
}

TEST_CASE("4 a callback that destroys its own timer keeps its captures until it returns") {
  Driver driver;
  struct Owner {
    std::unique_ptr<Timer> timer;
    bool checked = false;
  } owner;
  auto shared = std::shared_ptr<Owner>(&owner, [](Owner* freed) { CHECK(freed->checked); });
  const std::weak_ptr<Owner> weak = shared;
  owner.timer = std::make_unique<Timer>(*driver, [in_place = std::move(shared)] {
    in_place->timer->start(0s);
    in_place->timer.reset();
    in_place->checked = true;
  });
  driver.inside([&] { owner.timer->start(0s); });
  driver.run();
  CHECK(weak.expired());
  CHECK(driver->stats().fired == 2);
}

TEST_CASE("4 timers that outlive their scheduler are idle for good") {
  Driver driver;
  Timer timer(*driver, 1h, [] {});
  Ticker ticker(*driver, 1h, [] {});
  WallTimer wall(*driver, 1h, [] {});
  int freed = 0;
  driver->set_timeout(1h, [capture = on_destruction([&] { ++freed; })] {});
  driver->set_interval(1h, [capture = on_destruction([&] { ++freed; })] {});
  driver.destroy_scheduler();
  CHECK(freed == 2);
  CHECK_FALSE((timer.pending() || ticker.pending() || wall.pending()));
  CHECK_FALSE((timer.start(0s) || timer.start(0s, Slack{1s}) || timer.start_at(TimePoint())));
  CHECK_FALSE((ticker.start(1s) || wall.start(1s)));
  CHECK_FALSE((timer.stop() || timer.stop_and_wait() || ticker.stop() || wall.stop()));
}

TEST_CASE("4 a dropped callback's captures may use every timer while the scheduler goes") {
  Driver driver;
  InterruptibleTimer waiting(*driver, [] { FAIL_CHECK("ran after its scheduler was destroyed"); });
  Timer timer(*driver, 3h, [] {});
  WallTimer wall(*driver, 3h, [] {});
  CHECK(waiting.start_at(driver->now() + 2h));
  bool used = false;
  const auto use_them = [&, &scheduler = *driver] {
    waiting.interrupt();
    CHECK_FALSE((timer.start(0s) || wall.start(0s) || scheduler.set_timeout(0s, [] {})));
    scheduler.post([] {});
    used = true;
  };
  driver->set_timeout(1h, [capture = on_destruction(use_them)] {});
  driver.run_for(2ms);  // a Runtime's thread is then asleep
  driver.destroy_scheduler();
  CHECK(used);
}

TEST_CASE("4 a callback can destroy the scheduler") {
  Driver driver;
  std::atomic<int> freed = 0;
  std::atomic<bool> may_destroy = false;
  Timer later(*driver, [] { FAIL_CHECK("ran after its scheduler was destroyed"); });
  driver->set_interval(1ms, [&, capture = on_destruction([&] { ++freed; })] {
    wait_for([&] { return may_destroy.load(); });
    later.start(0s);
    driver->post([inner = on_destruction([&] { ++freed; })] { FAIL_CHECK("a dropped post ran"); });
    driver.destroy_scheduler();
    CHECK(freed == 1);
  });
  may_destroy = true;
  if (driver.kind() != Driver::Kind::runtime) driver.run();
  wait_for([&] { return freed == 2; });
  CHECK_FALSE(later.pending());
}

TEST_CASE("5 no callback runs inside start or post") {
  Driver driver;
  int fired = 0;
  Timer timer(*driver, [&] { ++fired; });
  driver.inside([&] {
    timer.start(-1s);
    driver->set_timeout(0s, [&] { ++fired; });
    driver->post([&] { ++fired; });
    CHECK(fired == 0);
    CHECK(driver->pending() == 3);
  });
  driver.run();
  CHECK(fired == 3);
}

TEST_CASE("5 no capture is moved or destroyed under a lock") {
  Driver driver;
  // Small enough to be stored in place. Every copy uses the scheduler as it goes, moved from or not.
  struct Meddler {
    explicit Meddler(Scheduler& home) noexcept : scheduler(&home) {}
    Meddler(const Meddler& other) noexcept : scheduler(other.scheduler) { meddle(); }
    ~Meddler() { meddle(); }
    void meddle() const noexcept {
      Timer(*scheduler, [] {}).stop();
    }
    void operator()() const noexcept {}
    Scheduler* scheduler;
  };
  const Meddler meddler(*driver);
  {
    const Timer fires(*driver, 0s, meddler);
    const Timer is_destroyed(*driver, 1h, meddler);
    driver->set_timeout(0s, meddler);
    driver->post(meddler);
    CHECK(driver->clear(driver->set_interval(1h, meddler)));
    driver.run_for(1ms);
  }
  CHECK(driver->stats().fired >= 3);
  CHECK(driver->pending() == 0);
}

TEST_CASE("5 captures may own other timers") {
  Driver driver;
  const auto owning = [&] { return [inner = std::make_unique<Timer>(*driver, 1h, [] {})] {}; };
  CHECK(driver->clear(driver->set_timeout(1h, owning())));
  CHECK(driver->pending() == 0);
  driver->set_timeout(0s, owning());
  driver.run();
  driver->set_timeout(1h, owning());  // goes with the scheduler
  CHECK(driver->pending() == 2);
}

TEST_CASE("5 driving a scheduler from its own callback throws") {
  Driver driver;
  driver.inside([&] { CHECK_THROWS_AS(driver.run(), std::logic_error); });
  bool fired = false;
  driver->set_timeout(0s, [&] { fired = true; });
  driver.run();
  CHECK(fired);
}

TEST_CASE("6 a huge duration means never and a negative one means now") {
  using namespace std::chrono;
  Driver driver;
  std::vector<std::unique_ptr<Timer>> distant;
  for (const Duration delay : std::initializer_list<Duration>{
           hours::max(), seconds::max(), nanoseconds::max(), days(30), years(300), duration<double>(1e30)}) {
    distant.push_back(std::make_unique<Timer>(*driver, delay, [] { FAIL_CHECK("fired early"); }));
  }
  Timer last(*driver, [] { FAIL_CHECK("fired early"); });
  last.start_at(time_point<steady_clock, hours>::max());
  last.start(hours::max(), Slack{hours::max()});
  CHECK(last.deadline() == TimePoint::max());

  int fired = 0;
  driver->set_timeout(hours::min(), [&] { ++fired; });
  driver->set_timeout(-0.5s, [&] { ++fired; });
  driver.run_for(5ms);
  CHECK(fired == 2);
  CHECK(driver->pending() == distant.size() + 1);
}

TEST_CASE("6 misuse gives a clear error and loses no timer") {
  Driver driver;
  Ticker ticker(*driver, 1h, [] {});
  Timer timer(*driver, 1h, [] {});
  const auto deadlines = std::pair(ticker.deadline(), timer.deadline());
  const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  void (*const null)() = nullptr;

  CHECK_THROWS_WITH_AS(ticker.start(0s), "horolog: a period must be positive", std::invalid_argument);
  CHECK_THROWS_AS(ticker.start_at(driver->now(), -1s), std::invalid_argument);
  CHECK_THROWS_AS(Ticker(*driver, 0s, [] {}), std::invalid_argument);
  CHECK_THROWS_AS(driver->set_interval(0s, [] {}), std::invalid_argument);
  CHECK_THROWS_AS(timer.start(nan), std::invalid_argument);
  CHECK_THROWS_WITH_AS(Timer(*driver, std::function<void()>()), "horolog: the callback is empty",
                       std::invalid_argument);
  CHECK_THROWS_AS(driver->set_timeout(1s, null), std::invalid_argument);
  CHECK_THROWS_AS(driver->post(null), std::invalid_argument);
  CHECK((deadlines == std::pair(ticker.deadline(), timer.deadline())));
  CHECK(driver->pending() == 2);
}

TEST_CASE("7 tick n is due at first plus n periods however late the earlier ones ran") {
  Driver driver;
  for (const Missed policy : {Missed::skip, Missed::burst}) {
    TimePoint first;
    std::int64_t number = 0;
    int calls = 0;
    Ticker ticker(
        *driver,
        [&](Tick tick) {
          number += static_cast<std::int64_t>(tick.missed);
          CHECK(tick.due == first + number++ * 1ms);
          CHECK(driver->now() >= tick.due);
          if (policy == Missed::burst) CHECK(tick.missed == 0);
          if (++calls == 2) driver.work_for(3500us);
          if (calls == 8) CHECK(ticker.stop());
        },
        policy);
    first = driver->now() + 1ms;
    ticker.start_at(first, 1ms);
    driver.run();
    CHECK(calls == 8);
  }
}

TEST_CASE("8 a timer that restarts itself with no delay starves nobody") {
  Driver driver;
  std::string order;
  Timer a(*driver, [&] {
    order += 'a';
    if (order.size() < 5) a.start_at(TimePoint::min());
  });
  Timer b(*driver, [&] {
    order += 'b';
    if (order.size() < 5) b.start_at(TimePoint::min());
  });
  driver.inside([&] {
    a.start_at(TimePoint::min());
    b.start_at(TimePoint::min());
  });
  driver.run();
  CHECK(order == "ababab");
}

TEST_CASE("9 a small callback allocates nothing to construct or start or stop or fire") {
  Driver driver;
  driver.inside([] {});  // starts the Runtime's thread
  const auto fired = std::make_shared<int>(0);
  std::vector<std::optional<Timer>> timers(10'000);
  const std::size_t before = allocations();
  for (auto& timer : timers) timer.emplace(*driver, 1h, [fired] { ++*fired; });
  for (auto& timer : timers) timer->stop();
  const TimePoint due = driver->now() + 1ms;
  for (auto& timer : timers) timer->start_at(due);
  driver.run();
  timers.clear();
  CHECK(allocations() == before);
  CHECK(*fired == 10'000);
}

TEST_CASE("9 callbacks of every size and kind keep their state between runs") {
  Driver driver;
  struct alignas(64) Aligned {
    int count = 0;
  };
  std::array<int, 4> seen{};
  Timer small(*driver, [&seen, count = 0]() mutable { seen[0] = ++count; });
  Timer move_only(*driver, [&seen, count = std::make_unique<int>()] { seen[1] = ++*count; });
  Timer large(*driver,
              [&seen, counts = std::array<int, 50>{}]() mutable { return seen[2] = ++counts.back(); });
  Timer aligned(*driver, [&seen, state = Aligned()]() mutable {
    CHECK(reinterpret_cast<std::uintptr_t>(&state) % alignof(Aligned) == 0);
    seen[3] = ++state.count;
  });
  for (int round = 0; round < 3; ++round) {
    for (Timer* timer : {&small, &move_only, &large, &aligned}) timer->start(0s);
    driver.run();
  }
  CHECK((seen == std::array{3, 3, 3, 3}));
}

TEST_CASE("9 a cleared timeout is freed at once and a burst's memory is given back") {
  Driver driver;
  const auto capture = std::make_shared<int>();
  std::vector<TimerId> ids(100'000);
  driver.inside([] {});
  const std::ptrdiff_t before = live_allocations();
  for (TimerId& id : ids) id = driver->set_timeout(1h, [capture] {});
  const std::ptrdiff_t at_the_peak = live_allocations() - before;
  for (const TimerId id : ids) REQUIRE(driver->clear(id));
  CHECK(capture.use_count() == 1);
  CHECK(live_allocations() - before < at_the_peak / 2);
  for (const TimerId id : ids) REQUIRE_FALSE(driver->clear(id));
}

TEST_CASE("10 a lone timer costs at most two wake-ups") {
  Driver driver;
  const Timer timer(*driver, 60ms, [] {});
  driver.run();
  CHECK(driver->stats().wakeups <= 2);
  CHECK(driver->stats().fired == 1);
}

TEST_CASE("12 an exception loses no timer and a ticker that threw keeps ticking") {
  Driver driver;
  std::string order;
  int ticks = 0;
  Ticker ticker(*driver, [&] {
    if (++ticks == 1) throw std::runtime_error("from a tick");
    ticker.stop();
  });
  Timer same_turn(*driver, [&] { order += 's'; });
  driver.inside([&] {
    const TimePoint due = driver->now() + 1ms;
    ticker.start_at(due, 1ms);
    same_turn.start_at(due);
  });
  CHECK_THROWS_WITH(driver.run(), "from a tick");
  driver.run();

  Timer thrower(*driver, 0s, [&, calls = std::make_unique<int>()] {
    order += std::to_string(++*calls);
    throw std::runtime_error("from a timer");
  });
  CHECK_THROWS_WITH(driver.run(), "from a timer");
  thrower.start(0s);
  CHECK_THROWS_WITH(driver.run(), "from a timer");

  driver->post([] { throw std::runtime_error("from a post"); });
  driver->post([&] { order += 'p'; });
  CHECK_THROWS_WITH(driver.run(), "from a post");
  driver.run();
  CHECK(ticks == 2);
  CHECK(order == "s12p");
}

TEST_CASE("a wall timer fires at its wall time and can be stopped") {
  Driver driver;
  const WallTime due = driver->wall_now() + 3ms;
  std::string order;
  WallTimer timer(*driver, [&] {
    CHECK(driver->wall_now() >= due);
    order += 't';
  });
  WallTimer past(*driver, [&] { order += 'p'; });
  WallTimer stopped(*driver, WallTime::max(), [&] { order += 's'; });
  driver.inside([&] {
    past.start_at(WallTime::min());
    CHECK_FALSE(timer.start(1h));
    CHECK(timer.start_at(due));
    CHECK(timer.deadline() == due);
    CHECK(*timer.remaining() <= 3ms);
  });
  CHECK(stopped.stop());
  driver.run();
  CHECK(order == "pt");
}

TEST_CASE("an interrupted timer runs once or refuses to start") {
  Driver driver;
  int fired = 0;
  InterruptibleTimer early(*driver, [&] { ++fired; });
  early.interrupt();
  CHECK_FALSE(early.start_at(driver->now()));

  InterruptibleTimer waiting(*driver, [&] { ++fired; });
  CHECK(waiting.start_at(TimePoint::max()));
  waiting.interrupt();
  waiting.interrupt();
  driver.inside([&] {
    InterruptibleTimer abandoned(*driver, [&] { ++fired; });
    CHECK(abandoned.start_at(TimePoint::max()));
    abandoned.interrupt();
  });
  driver.run();
  CHECK(fired == 1);
}

}  // namespace
}  // namespace horolog::test
