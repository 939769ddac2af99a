// What a shard's thread takes from the program, and what it passes on.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

// This thread's, or zero on a kernel that does not let it choose one.
Nanos time_slice() {
  std::pair<int, int> version;
  char dot = 0;
  std::ifstream("/proc/sys/kernel/osrelease") >> version.first >> dot >> version.second;
  if (version < std::pair(6, 12)) return 0;
  std::ifstream file("/proc/thread-self/sched");
  Nanos slice = 0;
  for (std::string word; file >> word;) {
    if (word == "se.slice") file >> word >> slice;
  }
  return slice;
}

int usable_cores() {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  return CPU_COUNT(&allowed);
}

void pin_this_thread() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<unsigned>(::sched_getcpu()), &one);
  REQUIRE(::sched_setaffinity(0, sizeof one, &one) == 0);
}

struct Settings {
  int cores = usable_cores();
  int nice = ::getpriority(PRIO_PROCESS, 0);
  int policy = ::sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

  bool operator==(const Settings&) const = default;
};

template <class Read>
auto read_on(Runtime& runtime, Read read) {
  decltype(read()) result{};
  runtime.post([&] { result = read(); });
  runtime.wait_idle();
  return result;
}

Settings settings_on(Runtime& runtime) {
  return read_on(runtime, [] { return Settings(); });
}

TEST_CASE("a shard's thread takes after the Runtime's constructor and not after its first user") {
  const Settings main_threads;
  Runtime runtime({.shards = 1});
  bool may_use_fifo = true;
  std::jthread([&] {
    pin_this_thread();
    REQUIRE(::setpriority(PRIO_PROCESS, 0, 19) == 0);
    sched_param lowest{};
    lowest.sched_priority = 1;
    may_use_fifo = ::sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
    if (!may_use_fifo) return;
    CHECK(settings_on(runtime) == main_threads);
    CHECK(settings_on(Runtime::global()) == main_threads);

    Runtime own({.shards = 1});
    CHECK(settings_on(own) == Settings());
  }).join();
  if (!may_use_fifo) skip("this process may not raise a thread's priority");
}

TEST_CASE("without privileges a nice first user does not slow a shard either") {
  Child child([] {
    constexpr uid_t nobody = 65534;
    if (::geteuid() == 0) REQUIRE(::setuid(nobody) == 0);
    const Settings constructors;
    Runtime runtime({.shards = 1});
    std::jthread([&] {
      REQUIRE(::setpriority(PRIO_PROCESS, 0, 19) == 0);
      CHECK(settings_on(runtime) == constructors);
    }).join();
  });
  CHECK(child.passed());
}

TEST_CASE("a Runtime has a shard for each core that it may use") {
  CHECK(Runtime().shards() ==
        std::min<std::size_t>(Runtime::max_shards, static_cast<std::size_t>(usable_cores())));
  pin_this_thread();
  CHECK(Runtime().shards() == 1);
}

TEST_CASE("on_thread_start runs once on each shard's thread before its callbacks") {
  static thread_local std::size_t started_as = SIZE_MAX;
  std::mutex mutex;
  std::multiset<std::size_t> seen;
  std::atomic<int> starts = 0;
  std::atomic<int> errors = 0;
  Runtime runtime({.shards = 2,
                   .on_error = [&](const std::exception_ptr&) { ++errors; },
                   .on_thread_start =
                       [&](std::size_t shard) {
                         ++starts;
                         started_as = shard;
                         if (shard == 1) throw std::runtime_error("this must not cost the shard");
                       }});
  for (int thread = 0; thread < 4; ++thread) {
    std::jthread([&] {
      runtime.post([&] {
        const std::lock_guard guard(mutex);
        seen.insert(started_as);
      });
    }).join();
  }
  runtime.wait_idle();
  CHECK(seen == std::multiset<std::size_t>{0, 0, 1, 1});
  CHECK(starts == 2);
  CHECK(errors == 1);
}

TEST_CASE("a shard's thread asks for short time slices unless the program has chosen a policy") {
  if (time_slice() == 0 || ::prctl(PR_GET_SECCOMP) != 0) skip("a thread cannot choose its time slice here");
  const Nanos usual = time_slice();
  Runtime plain;
  CHECK(read_on(plain, time_slice) < usual);
  CHECK(time_slice() == usual);

  const sched_param none{};
  Runtime batch({.on_thread_start = [&](std::size_t) {
    CHECK(::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &none) == 0);
  }});
  CHECK(read_on(batch, time_slice) == usual);
}

TEST_CASE("a child of a callback has neither the blocked signals nor the time slice of its thread") {
  const Nanos usual = time_slice();
  Runtime runtime({.shards = 1});
  const int status = read_on(runtime, [&] {
    return Child([&] {
             REQUIRE(time_slice() == usual);
             ::execlp("grep", "grep", "-q", "^SigBlk:.0*$", "/proc/self/status", nullptr);
             FAIL("there is no grep");
           })
        .wait();
  });
  CHECK(status == 0);
}

// As systemd's ~@resources does, and as prctl(2) warns of PR_GET_SECCOMP.
void die_for_questions_about_seccomp_and_for_scheduling_calls() {
  std::array<sock_filter, 10> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setattr, 6, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 5, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setscheduler, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setpriority, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_GET_SECCOMP, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{.len = steps.size(), .filter = steps.data()};
  REQUIRE(::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
  REQUIRE(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

TEST_CASE("a Runtime makes no call that a strict sandbox ends the process for") {
  if (under_emulator()) skip("there is no seccomp here");
  Child child([] {
    die_for_questions_about_seccomp_and_for_scheduling_calls();
    Runtime runtime;
    CHECK(settings_on(runtime) == Settings());
  });
  CHECK(child.passed());
}

TEST_CASE("a long timer slack is put back after a wait") {
  if (sizeof(long) < 8) skip("a slack has 32 bits here");
  constexpr auto five_seconds = static_cast<long>(5'000'000'000);
  const auto slack = [] { return ::syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L); };
  if (::prctl(PR_SET_TIMERSLACK, five_seconds) != 0 || slack() != five_seconds) skip("it cannot be set here");
  sleep_for(1ms);
  CHECK(slack() == five_seconds);
  Loop loop({.wake = Wake::poll});
  loop.run_for(1ms);
  CHECK(slack() == five_seconds);
}

}  // namespace
}  // namespace horolog::test
