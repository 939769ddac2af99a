// One suite for every mechanism on every clock that it serves. Its fork checks are in fork_test.cpp.

#include <fcntl.h>
#include <pthread.h>

#include <array>
#include <csignal>
#include <vector>

#include "wake/rig.hpp"

namespace horolog::test {
namespace {

constexpr std::chrono::years two_centuries(200);

void reads_its_clock(Setting setting, Kind kind) {
  Rig rig(setting, kind);
  const auto before = kernel_time(setting.clock);
  const auto now = rig->now().time_since_epoch();
  CHECK(now >= before);
  // In a forked child, the library adds the CPU time of its ancestors.
  CHECK(now <= kernel_time(setting.clock) + (setting.clock == ClockId::process_cpu ? 1min : 0min));
}

void is_never_early(Setting setting, Kind kind) {
  for (const Duration spin : {0us, 200us}) {
    setting.spin = spin;
    Rig rig(setting, kind);
    for (const auto delay : {0ns, 999ns, 50'000ns, 1'500'000ns}) check_fires(rig, setting.clock, delay);
  }
}

void keeps_order(Setting setting, Kind kind) {
  Rig rig(setting, kind);
  std::vector<int> order;
  std::array<std::optional<Timer>, 4> timers;
  rig->post([&] {
    const TimePoint base = rig->now();
    for (const int index : {3, 1, 0, 2}) {
      auto& timer = timers.at(static_cast<std::size_t>(index));
      timer.emplace(*rig, [&order, index] { order.push_back(index); }).start_at(base + index * 700us);
    }
  });
  rig.run();
  CHECK(order == std::vector{0, 1, 2, 3});
}

void sleeps_until_a_near_deadline(Setting setting, Kind kind) {
  const bool on_cpu_time = setting.clock == ClockId::process_cpu;
  Rig rig(setting, kind);
  check_fires(rig, setting.clock, 1ms);
  const auto wakeups = rig->stats().wakeups;
  const auto cpu = kernel_time(ClockId::process_cpu);
  check_fires(rig, setting.clock, on_cpu_time ? 10ms : 40ms);
  if (!on_cpu_time) CHECK(kernel_time(ClockId::process_cpu) - cpu < 30ms);
  // The itimer's CPU time is sampled, so it can run ahead of the clock.
  const bool sampled = on_cpu_time && setting.wake == Wake::itimer;
  CHECK(rig->stats().wakeups - wakeups <= (sampled ? 10 : 3));
}

void is_interrupted_from_a_far_deadline(Setting setting, Kind kind) {
  const std::array deadlines{TimePoint(two_centuries), TimePoint::max() - 1ns, TimePoint::max()};
  Rig rig(setting, kind);
  Timer far(*rig, [] { FAIL_CHECK("a far timer fired"); });
  const auto wait_and_interrupt = [&] {
    const auto wakeups = rig->stats().wakeups;
    const std::jthread other([&] {
      std::this_thread::sleep_for(5ms);
      rig->post([&] { CHECK(far.stop()); });
    });
    rig.run_idly();
    CHECK(rig->stats().wakeups - wakeups <= 4);
  };
  far.start(two_centuries);
  wait_and_interrupt();
  for (const TimePoint deadline : deadlines) {
    far.start_at(deadline);
    wait_and_interrupt();
  }
}

// Each post races with the driver's going to sleep. A lost one fails in wait_for.
void loses_no_interrupt(Setting setting, Kind kind) {
  for (const Duration spin : {Duration(), Duration(std::chrono::hours::max())}) {
    setting.spin = spin;
    Rig rig(setting, kind);
    Timer far(*rig, two_centuries, [] {});
    const int posts = spin == Duration() ? 50 : 2;
    std::atomic<int> served = 0;
    const std::jthread other([&] {
      for (int sent = 1; sent <= posts; ++sent) {
        rig->post([&] { ++served; });
        wait_for([&] { return served == sent; });
      }
      rig->post([&] { far.stop(); });
    });
    rig.run_idly();
    CHECK(served == posts);
  }
}

std::atomic<int> signals_handled{0};

// The storm ends only once the timer has fired, so a wait that began afresh after each signal would hang.
void ignores_a_storm_of_signals(Setting setting, Kind kind) {
  struct sigaction action{};
  struct sigaction before{};
  action.sa_handler = [](int) { ++signals_handled; };
  ::sigaction(SIGUSR1, &action, &before);
  {
    Rig rig(setting, kind);
    pthread_t driver{};
    rig->post([&] {
      driver = ::pthread_self();
      sigset_t storm;
      sigemptyset(&storm);
      sigaddset(&storm, SIGUSR1);
      ::pthread_sigmask(SIG_UNBLOCK, &storm, nullptr);
    });
    rig.run_idly();

    signals_handled = 0;
    const std::jthread storm([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        ::pthread_kill(driver, SIGUSR1);
        std::this_thread::sleep_for(50us);
      }
    });
    wait_for([] { return signals_handled > 0; });
    const auto wakeups = rig->stats().wakeups;
    check_fires(rig, setting.clock, 10ms);
    CHECK(rig->stats().wakeups - wakeups <= 10);
  }
  ::sigaction(SIGUSR1, &before, nullptr);
}

// Interrupts and the destructor land around each expiry, where a signal could be left over.
void race_with_expiry(Setting setting, Kind kind) {
  for (int round = 0; round < 4; ++round) {
    Rig rig(setting, kind);
    const Ticker ticker(*rig, 100us, [] {});
    const std::jthread other([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        rig->post([] {});
        std::this_thread::sleep_for(30us);
      }
    });
    if (kind == Kind::loop) {
      static_cast<Loop&>(*rig).run_for(1ms);
    } else {
      wait_for([&] { return rig->stats().fired > 10; });
    }
  }
}

void works_beside_other_threads(Setting setting, Kind kind) {
  for (const bool block_everything : {false, true}) {
    CAPTURE(block_everything);
    sigset_t mask;
    sigset_t programs_mask;
    block_everything ? sigfillset(&mask) : sigemptyset(&mask);
    ::pthread_sigmask(SIG_SETMASK, &mask, &programs_mask);
    const std::string before = process_state();
    {
      const std::jthread bystander([](const std::stop_token& stop) {
        while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
      });
      race_with_expiry(setting, kind);
      Rig rig(setting, kind);
      check_fires(rig, setting.clock, 1ms);
    }
    CHECK(process_state() == before);
    ::pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
  }
}

void is_a_good_guest(Setting setting, Kind kind) {
  const std::string state = process_state();
  const std::string dispositions = signal_dispositions();
  const std::set<int> descriptors = open_descriptors();
  {
    Rig rig(setting, kind);
    if (serves_wall_timers(setting)) WallTimer(*rig, [] {}).start(1h);
    check_fires(rig, setting.clock, 100us);
    const RunningClock running(setting.clock);
    sleep_for(*rig, 100us);

    CHECK((signal_dispositions() == dispositions) == (setting.wake != Wake::itimer));
    for (const int number : open_descriptors()) {
      if (!descriptors.contains(number)) CHECK(::fcntl(number, F_GETFD) == FD_CLOEXEC);
    }
  }
  CHECK(process_state() == state);
}

void serves_wall_timers_or_says_so(Setting setting, Kind kind) {
  Rig rig(setting, kind);
  if (serves_wall_timers(setting)) {
    check_fires(rig, setting.clock, 100us);  // a Runtime's thread then waits without the wall alarm
    const WallTime deadline = rig->wall_now() + 2ms;
    WallTime fired_at;
    const WallTimer timer(*rig, deadline, [&] { fired_at = std::chrono::system_clock::now(); });
    rig.run();
    CHECK(fired_at >= deadline);
  } else {
    check_system_error([&] { WallTimer(*rig, [] {}).stop(); }, std::errc::not_supported, "WallTimer needs");
    check_fires(rig, setting.clock, 100us);
  }
}

void has_a_descriptor_or_says_so(Setting setting) {
  Loop loop(setting.for_loop());
  if (!serves_wall_timers(setting) || (setting.wake != Wake::automatic && setting.wake != Wake::timerfd)) {
    check_system_error([&] { static_cast<void>(loop.fd()); }, std::errc::not_supported, "fd() needs");
    return;
  }
  CHECK_FALSE(readable(loop.fd()));
  Witness witness(loop, setting.clock);
  witness.start(1ms);
  while (witness.runs() == 0) {
    REQUIRE(readable(loop.fd(), 20'000));
    loop.poll();
  }
  CHECK_FALSE(readable(loop.fd()));
}

// Each thread has ended before the next one runs the Loop.
void moves_between_threads(Setting setting) {
  std::optional<Rig> rig;
  std::jthread([&] { rig.emplace(setting, Kind::loop); }).join();
  for (int move = 0; move < 2; ++move) std::jthread([&] { check_fires(*rig, setting.clock, 200us); }).join();
  check_fires(*rig, setting.clock, 200us);

  auto& loop = static_cast<Loop&>(**rig);
  std::jthread runner([&] { loop.run_forever(); });
  std::this_thread::sleep_for(1ms);
  loop.stop();
}

void names_its_thread_and_blocks_signals(Setting setting) {
  Rig rig(setting, Kind::runtime);
  std::array<char, 16> name{};
  sigset_t blocked;
  sigemptyset(&blocked);
  rig->set_timeout(100us, [&] {
    ::pthread_getname_np(::pthread_self(), name.data(), name.size());
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  });
  rig.run();
  CHECK(std::string(name.data()) == "horolog-0");
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGALRM, SIGPROF, SIGUSR1, SIGRTMIN}) {
    CHECK_MESSAGE(sigismember(&blocked, number) == 1, number);
  }
  CHECK(sigismember(&blocked, SIGSEGV) == 0);
}

void sleeps_on_its_clock(Setting setting) {
  const std::string state = process_state();
  {
    Loop loop(setting.for_loop());
    const auto sleep_briefly = [&] {
      for (const auto span : {0us, 1us, 1500us}) {
        const auto begin = kernel_time(setting.clock);
        sleep_for(loop, span);
        CHECK(kernel_time(setting.clock) - begin >= span);
      }
    };
    const std::jthread far_sleeper(
        [&](const std::stop_token& stop) { CHECK_FALSE(sleep_for(loop, two_centuries, stop)); });
    const RunningClock running(setting.clock);
    const std::jthread near_sleeper(sleep_briefly);
    sleep_briefly();
  }
  CHECK(process_state() == state);
}

void check_after_a_century(Setting setting) {
  age_children();
  Child child([&] {
    REQUIRE(kernel_time(ClockId::monotonic) > std::chrono::years(99));
    REQUIRE(kernel_time(ClockId::boottime) - kernel_time(ClockId::monotonic) > std::chrono::years(9));
    check_conformance(setting);
    if (!sanitizer_survives_forks(setting)) return;
    check_loop_forks(setting);
    if (!under_thread_sanitizer()) check_runtime_forks(setting);
  });
  CHECK(child.passed());
}

}  // namespace

void check_conformance(Setting setting) {
  for (const Kind kind : {Kind::loop, Kind::runtime}) {
    INFO(std::string(kind == Kind::loop ? "Loop" : "Runtime"));
    RUN(reads_its_clock, setting, kind);
    RUN(is_never_early, setting, kind);
    RUN(keeps_order, setting, kind);
    RUN(sleeps_until_a_near_deadline, setting, kind);
    RUN(is_interrupted_from_a_far_deadline, setting, kind);
    RUN(loses_no_interrupt, setting, kind);
    RUN(ignores_a_storm_of_signals, setting, kind);
    RUN(works_beside_other_threads, setting, kind);
    RUN(is_a_good_guest, setting, kind);
    RUN(serves_wall_timers_or_says_so, setting, kind);
  }
  RUN(has_a_descriptor_or_says_so, setting);
  RUN(moves_between_threads, setting);
  RUN(names_its_thread_and_blocks_signals, setting);
  RUN(sleeps_on_its_clock, setting);
}

#define SUITE_FOR(name, setting)                                                 \
  TEST_CASE(name " conforms") { check_conformance(needed(setting)); }            \
  TEST_CASE(name " serves a forked Loop") { check_loop_forks(needed(setting)); } \
  TEST_CASE(name " serves a forked Runtime") {                                   \
    need_threads_after_fork();                                                   \
    check_runtime_forks(needed(setting));                                        \
  }                                                                              \
  TEST_CASE(name " conforms after 100 years") { check_after_a_century(needed(setting)); }

#define SUITE(wake, clock) SUITE_FOR(#wake " on " #clock, (Setting{Wake::wake, ClockId::clock}))

SUITE(automatic, monotonic)
SUITE(timerfd, monotonic)
SUITE(epoll, monotonic)
SUITE(poll, monotonic)
SUITE(select, monotonic)
SUITE(futex, monotonic)
SUITE(io_uring, monotonic)
SUITE(posix_signal, monotonic)
SUITE(posix_thread, monotonic)
SUITE(itimer, monotonic)

SUITE(automatic, boottime)
SUITE(timerfd, boottime)
SUITE(io_uring, boottime)
SUITE(posix_signal, boottime)
SUITE(posix_thread, boottime)

SUITE(posix_signal, process_cpu)
SUITE(posix_thread, process_cpu)
SUITE(itimer, process_cpu)

TEST_CASE("automatic serves every clock") {
  for (const ClockId clock : {ClockId::monotonic, ClockId::boottime, ClockId::process_cpu}) {
    const Setting setting{.clock = clock};
    for (const Kind kind : {Kind::loop, Kind::runtime}) {
      RUN(reads_its_clock, setting, kind);
      RUN(is_a_good_guest, setting, kind);
      RUN(serves_wall_timers_or_says_so, setting, kind);
    }
    RUN(has_a_descriptor_or_says_so, setting);
  }
}

}  // namespace horolog::test
