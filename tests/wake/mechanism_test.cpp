// What is particular to one mechanism or one clock, and what happens when the machine refuses.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "wake/rig.hpp"

namespace horolog::test {
namespace {

#ifdef SYS_epoll_wait
constexpr long epoll_wait_call = SYS_epoll_wait;
#else
constexpr long epoll_wait_call = SYS_epoll_pwait;
#endif

void need_seccomp() {
  if (under_emulator()) skip("there is no seccomp here");
}

void check_construction_fails(Setting setting, std::errc code, const std::string& cause) {
  CHECK_FALSE(available(setting.wake, setting.clock));
  for (const Kind kind : {Kind::loop, Kind::runtime}) {
    check_system_error([&] { const Rig rig(setting, kind); }, code, cause);
  }
}

void check_works(Setting setting) {
  for (const Kind kind : {Kind::loop, Kind::runtime}) {
    Rig rig(setting, kind);
    check_fires(rig, setting.clock, 1500us);
    CHECK(rig->stats().wakeups <= 3);
  }
}

struct Call {
  long number;
  const char* name;
};

void check_refusals(Wake wake, std::initializer_list<Call> calls) {
  need_seccomp();
  const Setting setting = needed({wake});
  for (const Call call : calls) {
    INFO(std::string(call.name));
    Child child([&] {
      if (wake == Wake::epoll) refuse_calls({SYS_epoll_pwait2}, ENOSYS);
      const std::string before = process_state();
      refuse_calls({call.number}, EPERM);
      check_construction_fails(setting, std::errc::operation_not_permitted, call.name);
      CHECK(process_state() == before);
    });
    CHECK(child.passed());
  }
}

#define CALL(name) \
  Call { SYS_##name, #name }
#define REFUSALS(wake, ...) \
  TEST_CASE(#wake " names the call that a sandbox refuses") { check_refusals(Wake::wake, {__VA_ARGS__}); }

// Not futex: the C library itself aborts without that call.
REFUSALS(timerfd, CALL(timerfd_create), CALL(timerfd_settime), CALL(epoll_create1), CALL(epoll_ctl),
         {epoll_wait_call, "epoll_wait"}, {SYS_eventfd2, "eventfd"})
REFUSALS(epoll, CALL(epoll_create1), {epoll_wait_call, "epoll_wait"})
REFUSALS(poll, CALL(ppoll), {SYS_eventfd2, "eventfd"})
REFUSALS(select, {SYS_pselect6, "pselect"})
REFUSALS(io_uring, CALL(io_uring_setup), CALL(io_uring_enter))
REFUSALS(posix_signal, CALL(timer_create), CALL(timer_settime), {SYS_rt_sigtimedwait, "sigwaitinfo"})
REFUSALS(posix_thread, CALL(timer_create), CALL(timer_settime))
REFUSALS(itimer, CALL(setitimer), CALL(getitimer))

TEST_CASE("epoll rounds up to milliseconds where epoll_pwait2 is refused") {
  need_seccomp();
  for (const int error : {ENOSYS, EPERM}) {
    Child child([&] {
      refuse_calls({SYS_epoll_pwait2}, error);
      check_works({Wake::epoll});
    });
    CHECK(child.passed());
  }
}

TEST_CASE("automatic takes another mechanism where a sandbox refuses timerfd") {
  need_seccomp();
  Child child([] {
    refuse_calls({SYS_timerfd_create}, EPERM);
    check_works({});
    if (available(Wake::io_uring, ClockId::boottime)) check_works({.clock = ClockId::boottime});
    refuse_calls({SYS_eventfd2}, ENOSYS);
    check_works({});
    check_construction_fails({.clock = ClockId::boottime}, std::errc::function_not_supported, "eventfd");
  });
  CHECK(child.passed());
}

TEST_CASE("a call that is refused later leaves run() with the timers intact") {
  need_seccomp();
  Child child([] {
    Loop loop({.wake = Wake::poll});
    const Timer timer(loop, 1h, [] {});
    refuse_calls({SYS_ppoll}, EPERM);
    check_system_error([&] { loop.run(); }, std::errc::operation_not_permitted, "ppoll");
    CHECK(timer.pending());
  });
  CHECK(child.passed());
}

TEST_CASE("a child that cannot have descriptors of its own gets an error and spares the parent's") {
  need_seccomp();
  Child parent([] {
    Loop loop;
    std::optional<Child> child;
    Witness witness(loop, ClockId::monotonic);
    Timer far(loop, 1h, [] {});
    loop.run_for(1ms);
    refuse_calls({SYS_epoll_create1}, EPERM);
    loop.post([&] {
      if (child.emplace().is_this_process()) return;
      far.stop();
      witness.start(1ms);
    });
    try {
      loop.run();
    } catch (const std::system_error&) {
      Child::exit(
          [] { check_system_error([] { throw; }, std::errc::operation_not_permitted, "epoll_create1"); });
    }
    CHECK(witness.runs() == 1);
    CHECK(child->passed());
  });
  CHECK(parent.passed());
}

TEST_CASE("a mechanism refuses a clock that it cannot follow") {
  for (const Wake wake : {Wake::epoll, Wake::poll, Wake::select, Wake::futex, Wake::itimer}) {
    check_construction_fails({wake, ClockId::boottime}, std::errc::not_supported,
                             std::string(name_of(wake)) + " cannot follow ClockId::boottime");
  }
  for (const Wake wake :
       {Wake::timerfd, Wake::epoll, Wake::poll, Wake::select, Wake::futex, Wake::io_uring}) {
    check_construction_fails({wake, ClockId::process_cpu}, std::errc::not_supported,
                             std::string(name_of(wake)) + " cannot follow ClockId::process_cpu");
  }
}

TEST_CASE("select waits for descriptors above 1023") {
  if (under_emulator()) skip("qemu-user copies the set into an fd_set of its own");
  const rlimit room{.rlim_cur = 2048, .rlim_max = 2048};
  if (::setrlimit(RLIMIT_NOFILE, &room) != 0) skip("the limit on descriptors is too low");
  Rig early({Wake::select}, Kind::runtime);
  while (::dup(STDERR_FILENO) < 1500) {
  }
  Rig late({Wake::select}, Kind::runtime);
  for (Rig* const rig : {&early, &late}) {
    check_fires(*rig, ClockId::monotonic, 1ms);
    bool rang = false;
    const WallTimer timer(**rig, 1ms, [&] { rang = true; });
    rig->run();
    CHECK(rang);
  }
}

TEST_CASE("a second user of the itimer gets EBUSY") {
  const Setting setting = needed({Wake::itimer});
  constexpr auto busy = std::errc::device_or_resource_busy;
  {
    Rig first(setting, Kind::loop);
    check_construction_fails(setting, busy, "one itimer");
    check_construction_fails({Wake::itimer, ClockId::process_cpu}, busy, "one itimer");
    check_fires(first, setting.clock, 1ms);
  }
  check_system_error([] { const Runtime runtime({.shards = 2, .wake = Wake::itimer}); }, busy, "one itimer");
  CHECK(Runtime({.wake = Wake::itimer}).shards() == 1);

  ::alarm(1000);
  check_construction_fails(setting, busy, "one itimer");
  CHECK(::alarm(0) > 900);
  CHECK(available(Wake::itimer));
}

std::atomic<int> programs_signals{0};

void handle_in_program(int number) {
  struct sigaction action{};
  action.sa_handler = [](int) { ++programs_signals; };
  action.sa_flags = SA_NODEFER;
  REQUIRE(::sigaction(number, &action, nullptr) == 0);
}

void set_blocked(int how, int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  ::pthread_sigmask(how, &set, nullptr);
}

TEST_CASE("the itimer gives the program its handler back") {
  handle_in_program(SIGALRM);
  const std::string before = process_state();
  check_works(needed({Wake::itimer}));
  CHECK(process_state() == before);
  CHECK(programs_signals == 0);
  ::raise(SIGALRM);
  CHECK(programs_signals == 1);
}

TEST_CASE("the itimer is busy while the program has yet to take its signal") {
  const Setting setting = needed({Wake::itimer});
  handle_in_program(SIGALRM);
  set_blocked(SIG_BLOCK, SIGALRM);
  ::raise(SIGALRM);
  check_construction_fails(setting, std::errc::device_or_resource_busy, "one itimer");
  set_blocked(SIG_UNBLOCK, SIGALRM);
  CHECK(programs_signals == 1);
}

TEST_CASE("posix_signal leaves alone the real-time signals that the program handles") {
  const Setting setting = needed({Wake::posix_signal});
  for (int number = SIGRTMIN + 1; number <= SIGRTMAX; ++number) handle_in_program(number);
  check_works(setting);
  CHECK(programs_signals == 0);
  handle_in_program(SIGRTMIN);
  check_construction_fails(setting, std::errc::device_or_resource_busy, "every real-time signal is in use");
}

// On a library thread every signal is blocked, so the mask there says nothing of the program's use.
TEST_CASE("posix_signal leaves alone the real-time signals that the program blocks") {
  const Setting setting = needed({Wake::posix_signal});
  for (int number = SIGRTMIN + 1; number <= SIGRTMAX - 2; ++number) {
    set_blocked(SIG_BLOCK, number);
    ::kill(::getpid(), number);
  }
  const std::string before = process_state();
  {
    Rig rig(setting, Kind::runtime);
    rig->post([&] { check_works(setting); });
    rig.run();
  }
  CHECK(process_state() == before);
}

TEST_CASE("posix_signal can be interrupted when no more signals can be queued") {
  Loop loop(needed({Wake::posix_signal}).for_loop());
  const rlimit none{};
  REQUIRE(::setrlimit(RLIMIT_SIGPENDING, &none) == 0);
  bool posted = false;
  const std::jthread other([&] {
    std::this_thread::sleep_for(2ms);
    loop.post([&] {
      posted = true;
      loop.stop();
    });
  });
  loop.run_forever();
  CHECK(posted);
  check_construction_fails({Wake::posix_signal}, std::errc::resource_unavailable_try_again, "timer_create");
}

TEST_CASE("CPU time stands still while the process is idle") {
  Rig rig(needed({.clock = ClockId::process_cpu}), Kind::runtime);
  check_fires(rig, ClockId::process_cpu, 1ms);
  Witness witness(*rig, ClockId::process_cpu);
  witness.start(100ms);
  const std::jthread sleeper([&](const std::stop_token& stop) { CHECK_FALSE(sleep_for(*rig, 100ms, stop)); });
  std::this_thread::sleep_for(200ms);
  CHECK(witness.runs() == 0);
}

}  // namespace
}  // namespace horolog::test
