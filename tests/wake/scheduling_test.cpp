// How a shard's thread gets its lock and its core while other threads are busy.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <mutex>

#include "wake/rig.hpp"
#include "wake/right_of_way.hpp"

namespace {

thread_local unsigned offers_of_the_core = 0;

}  // namespace

// Takes the place of the C library's.
extern "C" int sched_yield() noexcept {
  ++offers_of_the_core;
  return static_cast<int>(::syscall(SYS_sched_yield));
}

namespace horolog::test {
namespace {

using wake::RightOfWay;

void lock_and_unlock(wake::Lock& lock) {
  RightOfWay::lock(lock);
  lock.unlock();
}

unsigned offers_during_calls(unsigned count) {
  Runtime runtime;
  Timer timer(runtime, [] {});
  const unsigned before = offers_of_the_core;
  for (unsigned call = 0; call < count; ++call) timer.stop();
  return offers_of_the_core - before;
}

// A driver's thread that waits for a lock for as long as this lives.
class WaitingDriver {
 public:
  WaitingDriver() {
    thread_ = std::jthread([this] {
      RightOfWay::give_to_this_thread();
      lock_and_unlock(lock_);
    });
    wait_for([] { return RightOfWay::a_driver_waits(); });
  }

 private:
  wake::Lock lock_;
  std::jthread thread_;
  std::unique_lock<wake::Lock> holder_{lock_};
};

TEST_CASE("a busy thread offers its core only while a driver waits for a lock") {
  constexpr unsigned calls = 4 * RightOfWay::calls_per_offer;
  CHECK(offers_during_calls(calls) == 0);
  {
    const WaitingDriver waiting;
    CHECK(offers_during_calls(calls) == 4);

    Runtime runtime;
    unsigned offers_in_callback = 1;
    runtime.post([&] { offers_in_callback = offers_during_calls(calls); });
    runtime.wait_idle();
    CHECK(offers_in_callback == 0);
  }
  CHECK(offers_during_calls(calls) == 0);
}

TEST_CASE("a forked child does not make way for its parent's driver") {
  const Runtime runtime;  // a scheduler installs the fork handlers
  const WaitingDriver waiting;
  CHECK(Child([] { CHECK_FALSE(RightOfWay::a_driver_waits()); }).passed());
}

TEST_CASE("only collisions in quick succession make a thread offer its core") {
  const auto offers_with_gap = [](Nanos gap) {
    wake::CollisionCount count;
    Nanos now = 1'000'000'000;
    int offers = 0;
    for (unsigned collision = 0; collision < 10 * wake::CollisionCount::batch; ++collision) {
      now += gap;
      offers += count.add([&] { return now; }) ? 1 : 0;
    }
    return offers;
  };
  CHECK(offers_with_gap(200) == 9);  // the first batch only starts the clock
  CHECK(offers_with_gap(100'000) == 0);
}

bool kernel_is_at_least(int major, int minor) {
  std::pair<int, int> version;
  char dot = 0;
  std::ifstream("/proc/sys/kernel/osrelease") >> version.first >> dot >> version.second;
  return version >= std::pair(major, minor);
}

// This thread's, or zero on a kernel that does not let it choose one.
Nanos time_slice() {
  if (!kernel_is_at_least(6, 12)) return 0;
  std::ifstream file("/proc/thread-self/sched");
  Nanos slice = 0;
  for (std::string word; file >> word;) {
    if (word == "se.slice") file >> word >> slice;
  }
  return slice;
}

struct Scheduling {
  Nanos slice = time_slice();
  int nice = ::getpriority(PRIO_PROCESS, 0);
  int policy = ::sched_getscheduler(0);

  bool operator==(const Scheduling&) const = default;
};

Scheduling of_a_shards_thread() {
  Runtime runtime;
  Scheduling scheduling;
  runtime.post([&] { scheduling = {}; });
  runtime.wait_idle();
  return scheduling;
}

TEST_CASE("a shard's thread asks for short time slices and changes nothing else") {
  if (time_slice() == 0 || ::prctl(PR_GET_SECCOMP) != 0) skip("a thread cannot choose its time slice here");
  need_threads_after_fork();
  Child child([] {
    REQUIRE(::setpriority(PRIO_PROCESS, 0, 19) == 0);
    const Scheduling ours;
    CHECK(of_a_shards_thread() == Scheduling{.slice = 100'000, .nice = 19});
    CHECK(Scheduling() == ours);

    const sched_param none{};
    REQUIRE(::sched_setscheduler(0, SCHED_BATCH, &none) == 0);
    CHECK(of_a_shards_thread() == Scheduling());
    REQUIRE(::sched_setscheduler(0, SCHED_OTHER, &none) == 0);

    refuse_calls({SYS_acct}, EPERM);  // any filter at all
    CHECK(of_a_shards_thread() == ours);
  });
  CHECK(child.passed());
}

}  // namespace
}  // namespace horolog::test
