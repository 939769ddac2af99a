// Promise 11 for fork: the part of the conformance suite that needs two processes.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "wake/rig.hpp"

namespace horolog::test {
namespace {

// The library's clock is the witness here, since the kernel restarts CPU time in a child.
void both_carry_on(Setting setting) {
  Rig rig(setting, Kind::loop);
  check_fires(rig, setting.clock, 100us);
  const TimePoint deadline = rig->now() + 3ms;
  std::vector<char> ran;
  Timer timer(*rig, [&] {
    CHECK(rig->now() >= deadline);
    ran.push_back('t');
  });
  rig->post([&] { ran.push_back('p'); });
  rig->post([&] { timer.start_at(deadline); });
  const Timer inherited(*rig, 2ms, [&] { ran.push_back('i'); });
  const auto finish = [&] {
    CHECK(rig->now() >= deadline - 3ms);
    rig.run();
    CHECK(std::multiset(ran.begin(), ran.end()) == std::multiset{'i', 'p', 't'});
  };
  Child child(finish);
  finish();
  CHECK(child.passed());
}

// Whatever one process does with its copy, the other's long wait sees neither a wake-up nor a lost one.
void neither_disturbs_the_other(Setting setting) {
  for (const bool child_waits : {false, true}) {
    CAPTURE(child_waits);
    std::optional<Rig> rig(std::in_place, setting, Kind::loop);
    check_fires(*rig, setting.clock, 100us);
    const auto wait = [&] {
      const auto wakeups = (*rig)->stats().wakeups;
      check_fires(*rig, setting.clock, 10ms);
      CHECK((*rig)->stats().wakeups - wakeups <= 10);
    };
    const auto meddle = [&] {
      for (int round = 0; round < 20; ++round) {
        (*rig)->post([] {});
        if (setting.clock != ClockId::process_cpu) (*rig)->set_timeout(50us, [] {});
        rig->run_idly();
      }
      rig.reset();
    };
    Child child([&] { child_waits ? wait() : meddle(); });
    child_waits ? meddle() : wait();
    CHECK(child.passed());
  }
}

void forks_from_a_loops_callback(Setting setting) {
  Rig rig(setting, Kind::loop);
  std::optional<Child> child;
  std::optional<RunningClock> running;
  int ticks = 0;
  Ticker ticker(*rig, 500us, [&] {
    if (++ticks == 3) ticker.stop();
  });
  rig->post([&] {
    child.emplace();
    running.emplace(setting.clock);
  });
  const auto check_ticks = [&] { CHECK(ticks == 3); };
  rig.run_idly();
  running.reset();
  if (child->is_this_process()) Child::exit(check_ticks);
  check_ticks();
  CHECK(child->passed());
}

// A first timer in the child gets the id that the parent's has, and the library must not take it for its own.
void spares_the_childs_own_timers(Setting setting) {
  std::optional<Rig> rig(std::in_place, setting, Kind::loop);
  check_fires(*rig, setting.clock, 100us);
  Child child([&] {
    sigevent silent{};
    silent.sigev_notify = SIGEV_NONE;
    std::vector<timer_t> own(8);
    for (timer_t& id : own) REQUIRE(::timer_create(CLOCK_MONOTONIC, &silent, &id) == 0);
    check_fires(*rig, setting.clock, 100us);
    rig.reset();
    for (timer_t id : own) CHECK(::timer_delete(id) == 0);
  });
  CHECK(child.passed());
}

void forks_with_no_descriptor_to_spare(Setting setting) {
  Child limited([&] {
    Rig rig(setting, Kind::loop);
    // UndefinedBehaviorSanitizer needs a pipe when it first meets a type, so it must meet these now.
    if (serves_wall_timers(setting)) WallTimer(*rig, [] {}).stop();
    use_up_descriptors();
    Child child([&] { check_fires(rig, setting.clock, 100us); });
    CHECK(child.passed());
  });
  CHECK(limited.passed());
}

void survives_being_stopped(Setting setting) {
  Child child([&] {
    Rig rig(setting, Kind::loop);
    check_fires(rig, setting.clock, 10ms);
  });
  for (int round = 0; round < 5; ++round) {
    ::kill(child.pid(), round % 2 == 0 ? SIGCONT : SIGSTOP);
    std::this_thread::sleep_for(2ms);
  }
  CHECK(child.passed());
}

void child_forgets_what_was_pending_or_running(Setting setting) {
  std::optional<Runtime> runtime(std::in_place, setting.for_runtime());
  std::atomic<int> entered = 0;
  std::atomic<bool> hold = true;
  std::atomic<int> others = 0;
  Timer running(*runtime, 0s, [&] {
    ++entered;
    wait_for([&] { return !hold; });
  });
  wait_for([&] { return entered == 1; });
  Timer pending(*runtime, 0s, [&] { ++others; });
  const TimerId timeout = runtime->set_timeout(0s, [&] { ++others; });
  runtime->post([&] { ++others; });

  Child child([&] {
    hold = false;
    CHECK(runtime->pending() == 0);
    CHECK_FALSE(pending.pending());
    CHECK_FALSE(runtime->clear(timeout));
    CHECK_FALSE(running.stop_and_wait());
    runtime->wait_idle();

    const RunningClock clock(setting.clock);
    running.start(500us);
    runtime->wait_idle();
    CHECK(entered == 2);
    CHECK(others == 0);
    pending.start(0s);
    runtime->wait_idle();
    CHECK(others == 1);
    runtime.reset();
  });
  CHECK(child.passed());
  hold = false;
  runtime->wait_idle();
  CHECK(entered == 1);
  CHECK(others == 3);
}

void child_leaves_a_waiting_runtime_alone(Setting setting) {
  std::optional<Rig> rig(std::in_place, setting, Kind::runtime);
  const std::jthread sleeper([&](const std::stop_token& stop) { sleep_for(**rig, 1h, stop); });
  Witness witness(**rig, setting.clock);
  witness.start(8ms);
  std::this_thread::sleep_for(1ms);
  Child destroyer([&] { rig.reset(); });
  Child user([&] {
    const int inherited = witness.runs();
    check_fires(*rig, setting.clock, 100us);
    const RunningClock running(setting.clock);
    sleep_for(**rig, 100us);
    CHECK(witness.runs() == inherited);
  });
  CHECK(destroyer.passed());
  CHECK(user.passed());
  rig->run();
  CHECK(witness.runs() == 1);
}

// The thread that forked is the child's only one, and goes on serving there.
void forks_from_a_runtimes_callback(Setting setting) {
  Rig rig(setting, Kind::runtime);
  std::optional<Child> child;
  std::optional<RunningClock> childs_clock;
  int parents_runs = 0;
  rig->post([&] {
    rig->set_timeout(0s, [&] { ++parents_runs; });
    if (!child.emplace().is_this_process()) return;
    childs_clock.emplace(setting.clock);
    rig->set_timeout(500us, [&] { Child::exit([&] { CHECK(parents_runs == 0); }); });
  });
  rig.run();
  CHECK(parents_runs == 1);
  CHECK(child->passed());
}

// The forks land in every phase of the driver's work, and of the C library's on its behalf.
void forks_beside_a_busy_runtime(Setting setting) {
  Rig rig(setting, Kind::runtime);
  std::atomic<int> ticks = 0;
  const Ticker ticker(*rig, 100us, [&] { ++ticks; });
  for (int round = 0; round < (setting.clock == ClockId::process_cpu ? 2 : 20); ++round) {
    Child child([&] { check_fires(rig, setting.clock, 100us); });
    REQUIRE(child.passed());
  }
  const RunningClock running(setting.clock);
  wait_for([&, seen = ticks.load()] { return ticks > seen + 1; });
}

}  // namespace

void check_loop_forks(Setting setting) {
  if (!sanitizer_survives_forks(setting)) skip("AddressSanitizer can hang in the child");
  if (setting.wake == Wake::posix_thread) need_threads_after_fork();
  RUN(both_carry_on, setting);
  RUN(neither_disturbs_the_other, setting);
  RUN(forks_from_a_loops_callback, setting);
  RUN(spares_the_childs_own_timers, setting);
  RUN(forks_with_no_descriptor_to_spare, setting);
  RUN(survives_being_stopped, setting);
}

void check_runtime_forks(Setting setting) {
  if (!sanitizer_survives_forks(setting)) skip("AddressSanitizer can hang in the child");
  RUN(child_forgets_what_was_pending_or_running, setting);
  RUN(child_leaves_a_waiting_runtime_alone, setting);
  RUN(forks_from_a_runtimes_callback, setting);
  RUN(forks_beside_a_busy_runtime, setting);
}

TEST_CASE("a forked Loop keeps the number of fd() and has it to itself") {
  Loop loop;
  const int number = loop.fd();
  int runs = 0;
  const auto drive_as_host = [&] {
    while (loop.pending() != 0) {
      REQUIRE(readable(number, 20'000));
      loop.poll();
    }
    CHECK(runs == 1);
    CHECK_FALSE(readable(number));
  };
  Timer timer(loop, [&] { ++runs; });
  WallTimer wall_timer(loop, [&] { ++runs; });
  SUBCASE("a timer") { timer.start(2ms); }
  SUBCASE("a wall timer") { wall_timer.start(2ms); }
  SUBCASE("a post") {
    loop.post([&] { ++runs; });
  }

  Child child([&] {
    drive_as_host();
    CHECK(loop.fd() == number);
    CHECK(::fcntl(number, F_GETFD) == FD_CLOEXEC);
  });
  CHECK(child.passed());
  drive_as_host();

  Child poster([&] { loop.post([] {}); });
  CHECK(poster.passed());
  CHECK_FALSE(readable(number));
}

TEST_CASE("a forked child can use the global Runtime and every shard of another") {
  need_threads_after_fork();
  Runtime runtime({.shards = 3});
  const auto use_all = [&] {
    std::atomic<int> runs = 0;
    for (int shard = 0; shard < 3; ++shard) {
      std::jthread([&] { runtime.set_timeout(100us, [&] { ++runs; }); }).join();
    }
    set_timeout(100us, [&] { ++runs; });
    const WallTimer wall_timer(runtime, 100us, [&] { ++runs; });
    wait_for([&] { return runs == 5; });
  };
  use_all();
  Child child([&] {
    use_all();
    Child grandchild(use_all);
    CHECK(grandchild.passed());
  });
  CHECK(child.passed());
  use_all();
}

}  // namespace horolog::test
