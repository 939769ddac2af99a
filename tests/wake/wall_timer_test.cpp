// WallTimer through steps of the wall clock: on a Sim, and on the kernel's timers behind a WallClock.

#include <sys/timerfd.h>

#include <map>
#include <mutex>
#include <utility>

#include "os/linux/kernel_clock.hpp"
#include "support/wall_clock.hpp"
#include "wake/rig.hpp"

namespace horolog::test {
namespace {

// The real wall clock plus an offset. Its timers are real too, and report a step as timerfd_create(2) says.
class SteppedWallClock final : public WallClock {
 public:
  void step(std::chrono::nanoseconds span) {
    const std::lock_guard guard(mutex_);
    offset_ += span.count();
    for (auto& [timer, cancelled] : listeners_) {
      cancelled = true;
      WallClock::set_timer(timer, TFD_TIMER_ABSTIME, os::one_shot(0));
    }
  }

  // For a step that lands between two of the library's calls.
  void step_before_next_setting(std::chrono::nanoseconds span) { ambush_ = span; }

  [[nodiscard]] int calls() const noexcept { return calls_; }

  [[nodiscard]] Nanos now() const noexcept override { return WallClock::now() + offset_; }

  int set_timer(int timer, int flags, const itimerspec& setting) noexcept override {
    if (const auto span = ambush_.exchange(0ns); span != 0ns) step(span);
    const std::lock_guard guard(mutex_);
    ++calls_;
    if ((flags & TFD_TIMER_CANCEL_ON_SET) == 0) {
      listeners_.erase(timer);
      return WallClock::set_timer(timer, flags, setting);
    }
    const Nanos time = setting.it_value.tv_sec * 1'000'000'000 + setting.it_value.tv_nsec;
    const int result = WallClock::set_timer(timer, flags, os::one_shot(saturating_sub(time, offset_)));
    return report_step(listeners_[timer], result);
  }

  ssize_t read_timer(int timer) noexcept override {
    const std::lock_guard guard(mutex_);
    ++calls_;
    // The kernel is readable at once after a step, where a timer set in the past takes a moment.
    const bool cancelled = listeners_.contains(timer) && listeners_[timer];
    if (!cancelled) return WallClock::read_timer(timer);
    return report_step(listeners_[timer], WallClock::set_timer(timer, 0, {}));
  }

 private:
  static int report_step(bool& cancelled, int result) noexcept {
    if (!std::exchange(cancelled, false)) return result;
    errno = ECANCELED;
    return -1;
  }

  std::atomic<Nanos> offset_{0};
  std::atomic<std::chrono::nanoseconds> ambush_{0ns};
  std::atomic<int> calls_{0};
  std::mutex mutex_;
  std::map<int, bool> listeners_;  // guarded by mutex_: the timers that hear of steps, and whether one has
};

// Opens a subcase for each mechanism that serves wall timers, on each real driver.
std::pair<Setting, Kind> each_real_driver() {
  std::pair<Setting, Kind> chosen;
  for (const Wake wake : {Wake::timerfd, Wake::epoll, Wake::poll, Wake::select}) {
    SUBCASE((std::string(name_of(wake)) + " Loop").c_str()) { chosen = {{wake}, Kind::loop}; }
    SUBCASE((std::string(name_of(wake)) + " Runtime").c_str()) { chosen = {{wake}, Kind::runtime}; }
  }
  return chosen;
}

// Steps the clock from another thread, once the driver has had time to fall asleep.
std::jthread step_soon(SteppedWallClock& clock, std::chrono::nanoseconds span) {
  return std::jthread([&clock, span] {
    std::this_thread::sleep_for(2ms);
    clock.step(span);
  });
}

struct RealFixture {
  SteppedWallClock clock;
  std::pair<Setting, Kind> driver = each_real_driver();
  Rig rig{driver.first, driver.second};
  std::string order;
};

TEST_CASE_FIXTURE(RealFixture, "a step forward wakes the driver for the wall timers that it passes") {
  Timer steady(*rig, 30min, [] { FAIL_CHECK("a steady timer followed the wall clock"); });
  WallTimer beyond(*rig, 3h, [&] { order += 'x'; });
  const WallTimer second(*rig, 2h, [&] {
    order += 'b';
    CHECK(beyond.remaining() <= 30min);
    beyond.stop();
    steady.stop();
  });
  const WallTimer first(*rig, 1h, [&] { order += 'a'; });
  const auto stepper = step_soon(clock, 150min);
  rig.run();
  CHECK(order == "ab");
}

TEST_CASE_FIXTURE(RealFixture, "a step forward leaves a wall timer the rest of its wait") {
  const WallTime deadline = rig->wall_now() + 1h;
  WallTime fired_at;
  const WallTimer timer(*rig, deadline, [&] { fired_at = rig->wall_now(); });
  const auto stepper = step_soon(clock, 1h - 8ms);
  rig.run();
  CHECK(fired_at >= deadline);
}

TEST_CASE_FIXTURE(RealFixture, "a step back holds a wall timer without polling") {
  WallTimer timer(*rig, [&] { order += 'w'; });
  int calls = 0;
  rig->post([&] {
    timer.start(2ms);
    clock.step(-1h);
    calls = clock.calls();
    rig->set_timeout(15ms, [&] {
      order += 's';
      CHECK(clock.calls() - calls <= 8);
      clock.step(1h);
    });
  });
  rig.run();
  CHECK(order == "sw");
}

TEST_CASE_FIXTURE(RealFixture, "a wall timer can ask to fire at a step in either direction") {
  WallTimer timer(*rig, [&] { order += 'f'; }, OnClockStep::fire);
  for (const auto span : {1min, -1min}) {
    timer.start_at(WallTime::max());
    const auto stepper = step_soon(clock, span);
    rig.run();
  }
  CHECK(order == "ff");
}

TEST_CASE_FIXTURE(RealFixture, "a step that only the setting of the alarm hears of is not lost") {
  WallTimer follower(*rig, [] {});
  WallTimer listener(*rig, [&] { CHECK(follower.stop()); }, OnClockStep::fire);
  rig->post([&] {
    listener.start(2h);
    clock.step_before_next_setting(-1min);
    follower.start(1h);
  });
  rig.run();
  CHECK(rig->stats().fired == 2);
}

TEST_CASE_FIXTURE(RealFixture, "an overdue wall timer is not held by a step back that it still precedes") {
  WallTimer timer(*rig, [&] { order += 'w'; });
  clock.step_before_next_setting(-1h);
  timer.start_at(rig->wall_now() - 2h);
  const Timer limit(*rig, 1ms, [&] { CHECK_FALSE(timer.stop()); });
  rig.run();
  CHECK(order == "w");
}

TEST_CASE("a step makes fd() readable and one poll quiets it") {
  SteppedWallClock clock;
  Loop loop;
  const WallTimer timer(loop, 1h, [] {});
  CHECK_FALSE(readable(loop.fd()));
  clock.step(-1h);
  CHECK(readable(loop.fd(), 20'000));
  CHECK(loop.poll() == 0);
  CHECK_FALSE(readable(loop.fd()));
  clock.step(2h);
  CHECK(readable(loop.fd(), 20'000));
  CHECK(loop.poll() == 1);
  clock.step(1h);
  CHECK_FALSE(readable(loop.fd()));
}

// As gVisor before May 2026.
class UnreportingWallClock final : public WallClock {
 public:
  [[nodiscard]] Nanos now() const noexcept override { return WallClock::now() + offset; }

  int set_timer(int timer, int flags, const itimerspec& setting) noexcept override {
    if ((flags & TFD_TIMER_CANCEL_ON_SET) == 0) return WallClock::set_timer(timer, flags, setting);
    errno = EINVAL;
    return -1;
  }

  std::atomic<Nanos> offset{0};
};

TEST_CASE("wall timers fire and hear of steps where the kernel does not report those") {
  for (const Kind kind : {Kind::loop, Kind::runtime}) {
    UnreportingWallClock clock;
    Rig rig({}, kind);
    std::string order;
    WallTimer listener(*rig, [&] { order += 's'; }, OnClockStep::fire);
    listener.start(1h);
    const WallTimer timer(*rig, 2ms, [&] {
      order += 't';
      clock.offset = -Duration(1min).nanos();
    });
    rig.run();
    CHECK(order == "ts");
  }
}

TEST_CASE("a wall timer does not wait for the end of a spin") {
  for (const Kind kind : {Kind::loop, Kind::runtime}) {
    Rig rig({.spin = 1min}, kind);
    Timer steady(*rig, 20s, [] {});
    bool in_time = false;
    const WallTimer timer(*rig, 2ms, [&] { in_time = steady.remaining() > 1s && steady.stop(); });
    rig.run();
    CHECK(in_time);
  }
}

struct SimFixture {
  Sim sim;
  WallTime start = sim.wall_now();
  std::string order;
};

TEST_CASE_FIXTURE(SimFixture, "set_wall forward runs the wall timers that it passes in order") {
  const WallTimer third(sim, start + 3h, [&] { order += 'c'; });
  const WallTimer second(sim, start + 2h, [&] { order += 'b'; });
  const WallTimer tie(sim, start + 2h, [&] { order += 't'; });
  const WallTimer first(sim, start + 1h, [&] { order += 'a'; });
  const Timer steady(sim, 2h, [&] { order += 's'; });
  sim.set_wall(start + 2h);
  CHECK(order == "abt");
  CHECK(sim.now() == TimePoint());
  CHECK(third.remaining() == 1h);
  sim.advance(1h - 1ns);
  CHECK(order == "abt");
  sim.run();
  CHECK(order == "abtcs");
}

TEST_CASE_FIXTURE(SimFixture, "set_wall keeps the order of an overdue wall timer and one that is just due") {
  const WallTimer overdue(sim, start - 1s, [&] { order += 'a'; });
  const WallTimer due(sim, start, [&] { order += 'b'; });
  sim.set_wall(start + 1h);
  CHECK(order == "ab");
}

TEST_CASE_FIXTURE(SimFixture, "set_wall back postpones a wall timer and repeats none") {
  const WallTimer spent(sim, 1min, [&] { order += 'a'; });
  const WallTimer timer(sim, start + 1h, [&] { order += 'b'; });
  sim.advance(30min);
  sim.set_wall(start - 1h);
  CHECK(timer.deadline() == start + 1h);
  sim.advance(2h - 1ns);
  CHECK(order == "a");
  sim.advance(1ns);
  CHECK(order == "ab");
}

TEST_CASE_FIXTURE(SimFixture, "set_wall back decides anew whether an overdue wall timer is due") {
  const WallTimer still_due(sim, start - 2h, [&] { order += 'a'; });
  const WallTimer due_again_later(sim, start - 10min, [&] { order += 'b'; });
  sim.set_wall(start - 1h);
  CHECK(order == "a");
  sim.run();
  CHECK(order == "ab");
  CHECK(sim.wall_now() == start - 10min);
}

TEST_CASE_FIXTURE(SimFixture, "set_wall fires a pending wall timer that asked to hear of steps") {
  WallTimer timer(sim, [&] { order += 'f'; }, OnClockStep::fire);
  for (const WallTime time : {start + 1min, start - 1min}) {
    timer.start_at(start + 1h);
    sim.set_wall(time);
  }
  sim.set_wall(start);
  CHECK(order == "ff");
}

TEST_CASE("a wall timer starts and stops as a Timer does") {
  Driver driver;
  int runs = 0;
  WallTimer timer(*driver, [&] { ++runs; });
  CHECK_FALSE(timer.start_at(WallTime::max()));
  CHECK(timer.start(std::chrono::hours::max()));
  driver.run_for(1ms);
  CHECK(driver->pending() == 1);
  CHECK(timer.stop_and_wait());
  CHECK_FALSE(timer.stop());
  CHECK_FALSE(timer.remaining());
  timer.start_at(WallTime::min());
  driver.run();
  CHECK(runs == 1);

  timer.start(1h);
  driver.destroy_scheduler();
  CHECK_FALSE(timer.pending());
  CHECK_FALSE(timer.start(0s));
}

TEST_CASE_FIXTURE(SimFixture, "only large steps back to before its ValidFrom make a wall timer fire") {
  WallTimer recent(sim, [&] { order += 'r'; });
  WallTimer old(sim, [&] { order += 'o'; });
  recent.start_at(start + 1h, ValidFrom{start});
  old.start_at(start + 1h, ValidFrom{start - 10min});
  sim.set_wall(start - 40s);
  CHECK(order.empty());
  sim.set_wall(start - 80s);  // small steps add up
  CHECK(order == "r");
  sim.set_wall(start - 10min);
  CHECK(order == "r");
  sim.set_wall(start - 12min);
  CHECK(order == "ro");
}

}  // namespace
}  // namespace horolog::test
