#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <horolog/horolog.hpp>

#include "patterns/deadline_chain.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using OnStop = std::stop_callback<std::function<void()>>;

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
  CHECK(longer->expired());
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
  std::optional<Deadline> named(std::in_place, *driver, 1h, parent.get_token());
  const DeadlineToken token = named->token();
  named.reset();
  CHECK(driver->pending() == 0);
  const Deadline survivor(*driver, 1h, parent.get_token());
  driver.destroy_scheduler();
  CHECK(survivor.remaining() > 0s);
  parent.request_stop();
  CHECK_FALSE(token.stop_requested());
  CHECK_FALSE(token.stop_possible());
  CHECK_FALSE(token.deadline());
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

TEST_CASE("a Deadline and retry need no scheduler") {
  const Deadline deadline(5ms);
  int calls = 0;
  CHECK_FALSE(retry({.first = 1h, .max = 1h}, [&] { return ++calls == 0; }, deadline.token()));
  CHECK(calls == 1);
  CHECK(deadline.expired());
}

TEST_CASE("a Deadline goes by the clock while its scheduler is busy") {
  Sim sim({.auto_advance = true});
  sim.post([&] {
    Deadline deadline(sim, 5ms);
    sleep_for(sim, 50ms);
    CHECK(deadline.expired());
    CHECK(deadline.token().stop_requested());
    deadline.cancel();  // too late to count
    CHECK(deadline.expired());
  });
  sim.run();
  CHECK(sim.now() == TimePoint(50ms));
}

TEST_CASE("every wait ends at its token's time even in a callback of the Deadline's own scheduler") {
  const auto never_succeeds = [] { return false; };
  const std::array<std::function<bool(Scheduler&, const DeadlineToken&)>, 6> waits{
      [](Scheduler& on, const DeadlineToken& stop) { return sleep_for(on, 1h, stop); },
      [](Scheduler& on, const DeadlineToken& stop) { return sleep_until(on, TimePoint::max(), stop); },
      [](Scheduler& on, const DeadlineToken& stop) { return Pacer(on, 1h).wait(stop).has_value(); },
      [&](Scheduler& on, const DeadlineToken& stop) {
        return retry(on, {.first = 1ms, .attempts = Backoff::forever}, never_succeeds, stop);
      },
      [](Scheduler& on, const DeadlineToken& stop) {
        return chan::select(chan::on(chan::after(on, 1h), [] {}), chan::on(stop, [] {})) == 0;
      },
      [](Scheduler& /*on*/, const DeadlineToken& stop) {
        chan::Channel<int> silent;
        return chan::select(chan::on(silent, [](auto) {}), chan::on(stop, [] {})) == 0;
      }};
  for (const auto& wait : waits) {
    const auto check = [&](Scheduler& scheduler) {
      const Deadline deadline(scheduler, 3ms);
      CHECK_FALSE(wait(scheduler, deadline.token()));
      CHECK(deadline.expired());
    };
    Sim sim({.auto_advance = true});
    check(sim);
    sim.post([&] { check(sim); });
    sim.run();
    CHECK(sim.now() == TimePoint(6ms));
    for (const Driver::Kind kind : {Driver::Kind::loop, Driver::Kind::runtime}) {
      Driver driver(kind);
      driver.inside([&] { check(*driver); });
    }
  }
}

TEST_CASE("a wait on one of the kernel's clocks ends at a token's time on another") {
  if (!available(Wake::automatic, ClockId::boottime)) skip("this system has no other clock");
  Loop idle({.clock = ClockId::boottime});
  const Deadline deadline(idle, 3ms);
  CHECK_FALSE(sleep_for(1h, deadline.token()));
  CHECK(idle.now() >= deadline.deadline());
}

TEST_CASE("a Sim counts a select on a token as a sleeper") {
  Sim sim;
  const Deadline deadline(sim, 1h);
  chan::Channel<int> silent;
  std::size_t chosen = 0;
  std::jthread waiter(
      [&] { chosen = chan::select(chan::on(silent, [](auto) {}), chan::on(deadline.token(), [] {})); });
  sim.wait_for_sleepers(1);
  sim.advance(1h);
  waiter.join();
  CHECK(chosen == 1);
}

TEST_CASE("a wait goes on to its own time once the Deadline has been destroyed") {
  Sim sim({.auto_advance = true});
  std::optional<Deadline> deadline(std::in_place, sim, 2s);
  sim.set_timeout(1s, [&] { deadline.reset(); });
  CHECK(sleep_for(sim, 5s, deadline->token()));
  CHECK(sim.now() == TimePoint(5s));

  Sim stalled({.auto_advance = true});
  stalled.post([&] {
    deadline.emplace(stalled, 1s);
    const DeadlineToken token = deadline->token();
    sleep_for(stalled, 2s);
    deadline.reset();
    CHECK(token.stop_requested());  // it had expired, and that is for good
  });
  stalled.run();
}

TEST_CASE("a nested Deadline takes its parent's time if that is earlier") {
  Sim sim;
  const Deadline request(sim, 20ms);
  const Deadline step(sim, 10s, request.token());
  CHECK(step.remaining() == 20ms);
  CHECK(step.token().deadline() == TimePoint(20ms));
  CHECK(Deadline(sim, 5ms, request.token()).remaining() == 5ms);
  CHECK(Deadline(10s, request.token()).remaining() > 5s);  // virtual time says nothing of real time
  sim.advance(20ms);
  CHECK(step.expired());
  CHECK(Deadline(sim, 10s, request.token()).expired());

  Loop loop;
  const Deadline outer(1min);
  CHECK(Deadline(loop, 1h, outer.token()).deadline() == outer.deadline());
}

TEST_CASE("a Deadline that is made from a stopped parent has that parent's cause") {
  Sim sim;
  Deadline cancelled(sim, 1s);
  const Deadline expired(sim, 1s);
  cancelled.cancel();
  sim.advance(2s);
  for (const Duration own : {Duration(0s), Duration(1h)}) {
    const Deadline child(sim, own, cancelled.token());
    CHECK(child.token().stop_requested());
    CHECK_FALSE(child.expired());
    CHECK_FALSE(Deadline(sim, own, child.token()).expired());
    CHECK_FALSE(Deadline(own, cancelled.token()).expired());
    CHECK(Deadline(sim, own, expired.token()).expired());
    CHECK(Deadline(own, expired.token()).expired());
  }
}

TEST_CASE("a Deadline has the cause of a parent on another clock") {
  Sim parents;
  Sim childrens;
  const Deadline expiring(parents, 1s);
  Deadline cancelled(parents, 1s);
  const Deadline of_expiring(childrens, 1h, expiring.token());
  const Deadline of_cancelled(childrens, 1h, cancelled.token());
  cancelled.cancel();
  parents.advance(1s);
  CHECK(of_expiring.expired());
  CHECK(of_cancelled.token().stop_requested());
  CHECK_FALSE(of_cancelled.expired());
}

TEST_CASE("a long chain of Deadlines stops without deep recursion") {
  constexpr int length = deadline_chain_length;
  Sim sim;
  for (const bool by_time : {false, true}) {
    std::deque<Deadline> chain;
    chain.emplace_back(sim, 1s);
    for (int link = 1; link < length; ++link) {
      const DeadlineToken parent = chain.back().token();
      chain.emplace_back(sim, 1h, link % 2 == 0 || by_time ? parent : DeadlineToken(std::stop_token(parent)));
    }
    const Deadline branch(sim, 1h, chain[length / 2].token());
    int stops = 0;
    const OnStop on_last(chain.back().token(), [&] { ++stops; });
    const OnStop on_branch(branch.token(), [&] { ++stops; });
    by_time ? static_cast<void>(sim.advance(1s)) : chain.front().cancel();
    CHECK(stops == 2);
    CHECK(chain.back().expired() == by_time);
  }
}

TEST_CASE("a stop callback that cancels another Deadline finds that one's children stopped") {
  Sim sim;
  Deadline root(sim, 1h);
  const Deadline child(sim, 1h, root.token());
  Deadline other(sim, 1h);
  const Deadline others_child(sim, 1h, other.token());
  bool was_stopped = false;
  const OnStop on_stop(child.token(), [&] {
    other.cancel();
    was_stopped = std::stop_token(others_child.token()).stop_requested();
  });
  root.cancel();
  CHECK(was_stopped);
}

TEST_CASE("cancelling a Deadline gives a Runtime nothing to run") {
  Runtime runtime({.shards = 1});
  Deadline deadline(runtime, 1h);
  deadline.cancel();
  runtime.wait_idle();
  CHECK(runtime.stats().fired == 0);
}

TEST_CASE("a crowd of long Deadlines shares wake-ups") {
  constexpr unsigned crowd = 2000;
  Loop loop({.coalesce = 10ms});
  std::deque<Deadline> deadlines;
  const TimePoint first = loop.now() + 1s;
  for (unsigned each = 0; each < crowd; ++each) deadlines.emplace_back(loop, first + each * 50us);
  loop.run();
  CHECK(loop.stats().fired == crowd);
  CHECK(loop.stats().wakeups < crowd / 20);
}

TEST_CASE("a Deadline can be made from a wall time") {
  Sim sim;
  const Deadline deadline(sim, sim.wall_now() + 90s);
  CHECK(deadline.deadline() == TimePoint(90s));
  CHECK(Deadline(sim, WallTime::min()).expired());
  CHECK_FALSE(Deadline(sim, WallTime::max()).expired());

  const WallTime soon = std::chrono::system_clock::now() + 2ms;
  CHECK_FALSE(sleep_for(1h, Deadline(soon).token()));
  CHECK(std::chrono::system_clock::now() >= soon);
}

// A plain token knows no time, so only the library's threads can end this wait.
void wait_out_a_default_deadline() {
  const Deadline deadline(2ms);
  const std::stop_token plain = deadline.token();
  wait_for([&] { return plain.stop_requested(); });
}

// With the standard library's assertions on, this aborts if the timer's callback uses an emptied optional.
TEST_CASE("a default Deadline can be destroyed as it expires") {
  for (int round = 0; round < 5000; ++round) {
    std::optional<Deadline> deadline(std::in_place, 20us);
    const std::stop_token plain = deadline->token();
    const TimePoint end = deadline->deadline() + round % 100 * 1us;
    while (to_time_point(default_timeline().now()) < end) {
    }
    deadline.reset();
    REQUIRE(plain.stop_requested());
  }
}

TEST_CASE("a stop callback can cancel its Deadline while the destructor waits for it") {
  Runtime runtime;
  std::atomic<bool> is_stopping = false;
  auto owner = std::make_unique<Deadline>(runtime, 100ms);
  const DeadlineToken token = owner->token();
  const std::thread::id test = std::this_thread::get_id();
  const OnStop on_stop(token, [&, deadline = owner.get()] {
    is_stopping = true;
    if (std::this_thread::get_id() != test) std::this_thread::sleep_for(20ms);
    deadline->cancel();
  });
  wait_for([&] { return is_stopping.load(); });
  owner.reset();
  CHECK(token.stop_requested());
}

TEST_CASE("a default Deadline waits behind neither a free timeout nor another's stop callback") {
  std::atomic<int> blocked = 0;
  std::atomic<bool> released = false;
  const auto block = [&] {
    wait_out_a_default_deadline();
    ++blocked;
    wait_for([&] { return released.load(); });
  };
  set_timeout(0s, block);
  const Deadline first(200ms);
  const Deadline second(200ms);
  const OnStop on_first(first.token(), block);
  const OnStop on_second(second.token(), block);
  wait_for([&] { return blocked == 3; });
  wait_out_a_default_deadline();
  released = true;
  Runtime::global().wait_idle();
  CHECK(blocked == 3);
}

}  // namespace
}  // namespace horolog::test
