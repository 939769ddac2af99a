#include <horolog/wake/start_clock.hpp>

#include <sched.h>

#include <atomic>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "support/test.hpp"
#include "wake/clock.hpp"

namespace horolog::wake {
namespace {

// A machine whose counter ticks three times a nanosecond, and whose clock may be slewed.
struct Machine {
  static constexpr CounterRate rate = ((std::uint64_t{1} << 32) / 3 + 1) * 5 / 4;

  void pass(Nanos span) {
    counter += static_cast<std::uint64_t>(3 * span);
    clock += static_cast<double>(span) * speed;
  }

  [[nodiscard]] Nanos now() const { return static_cast<Nanos>(clock); }

  Nanos read() {
    const auto kernel = [this] {
      pass(std::exchange(interruption, 0));
      ++kernel_reads;
      return now();
    };
    return start_clock.read(kernel, [this] { return counter; });
  }

  StartClock start_clock{rate};
  std::uint64_t counter = UINT64_MAX - 100'000;  // soon to wrap
  double clock = 1e9;
  double speed = 1;
  int kernel_reads = 0;
  Nanos interruption = 0;  // before the next reading of the clock
};

TEST_CASE("the start clock is exact for sparse starts and spares the kernel in a burst") {
  Machine machine;
  for (int step = 0; step < 100; ++step) {
    machine.pass(20'000);
    REQUIRE(machine.read() == machine.now());
  }
  machine.kernel_reads = 0;
  for (int step = 0; step < 10'000; ++step) {
    machine.pass(20);
    if (step % 1000 == 999) machine.interruption = 2500;
    const Nanos estimate = machine.read();
    REQUIRE(estimate >= machine.now());
    REQUIRE(estimate < machine.now() + StartClock::greatest_lead);
  }
  CHECK(machine.kernel_reads < 100);

  const Nanos latest = machine.read();
  CHECK(machine.start_clock.settle([&] { return machine.pass(25), machine.now(); }) >= latest);
}

TEST_CASE("the start clock stays exact while starts alternate with reading the time") {
  Machine machine;
  for (int step = 0; step < 1000; ++step) {
    machine.pass(20);
    REQUIRE(machine.read() == machine.now());
    REQUIRE(machine.start_clock.settle([&] { return machine.now(); }) == machine.now());
  }
}

TEST_CASE("the start clock is never behind through slewing and idling and jumps of the counter") {
  Machine machine;
  std::mt19937_64 random(1);
  Nanos previous = 0;
  for (int step = 0; step < 200'000; ++step) {
    switch (random() % 400) {
      case 0: machine.speed = 0.774 + static_cast<double>(random() % 453) / 1000; break;
      case 1: machine.pass(Nanos{1} << (random() % 42)); break;
      case 2: machine.counter += std::uint64_t{1} << (random() % 64); break;
      case 3:  // a suspend or a migration: time passes, and the counter starts afresh
        machine.pass(1'000'000);
        machine.counter = random();
        break;
      default: machine.pass(static_cast<Nanos>(random() % 60));
    }
    const Nanos estimate = machine.read();
    REQUIRE(estimate >= machine.now());
    REQUIRE(estimate >= std::exchange(previous, estimate));
  }
}

TEST_CASE("the start clock is never behind the kernel's under load and across cores") {
  const CounterRate rate = monotonic_counter_rate();
  if (rate == 0) test::skip("the kernel's clock is not the cycle counter here");
  cpu_set_t allowed;
  REQUIRE(::sched_getaffinity(0, sizeof allowed, &allowed) == 0);

  const auto kernel = [] { return read_clock(ClockId::monotonic); };
  StartClock shared(rate);
  std::mutex mutex;
  std::atomic<long> behind = 0;
  std::atomic<long> estimated = 0;
  const auto hammer = [&](unsigned core) {
    for (int round = 0; round < 20; ++round) {
      cpu_set_t one;
      CPU_ZERO(&one);
      do core = (core + 1) % CPU_SETSIZE;
      while (!CPU_ISSET(core, &allowed));
      CPU_SET(core, &one);
      ::sched_setaffinity(0, sizeof one, &one);
      if (round % 10 == 5) std::this_thread::sleep_for(100ms);
      for (int step = 0; step < 5000; ++step) {
        const std::lock_guard guard(mutex);
        bool exact = false;
        const Nanos before = kernel();
        if (shared.read([&] { return exact = true, kernel(); }, read_counter) < before) ++behind;
        if (!exact) ++estimated;
      }
    }
  };
  {
    std::vector<std::jthread> threads(4);
    for (unsigned id = 0; id < threads.size(); ++id) threads[id] = std::jthread(hammer, id);
  }
  REQUIRE(behind == 0);
  if (estimated == 0) test::skip("this build is too slow to take an anchor, so nothing was estimated");
}

}  // namespace
}  // namespace horolog::wake
