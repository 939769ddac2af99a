// A Loop or a Runtime on a chosen mechanism and clock.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {

using Kind = Driver::Kind;

struct Setting {
  Wake wake = Wake::automatic;
  ClockId clock = ClockId::monotonic;
  Duration spin{};

  [[nodiscard]] LoopOptions for_loop() const { return {.wake = wake, .clock = clock, .spin = spin}; }
  [[nodiscard]] RuntimeOptions for_runtime() const {
    return {.shards = 1, .wake = wake, .clock = clock, .spin = spin};
  }
};

// Skips the test if the machine refuses the setting.
inline Setting needed(Setting setting) {
#ifndef __GLIBC__
  if (setting.wake == Wake::posix_thread)
    skip("musl deletes such a timer later, which the tests would take for a leak");
#endif
  try {
    const Loop trial(setting.for_loop());
  } catch (const std::system_error& error) {
    REQUIRE_FALSE(available(setting.wake, setting.clock));
    // That is no refusal by the machine: the tests name only pairs that the library serves.
    REQUIRE(std::string(error.what()).find("cannot follow") == std::string::npos);
    skip(error.what());
  }
  return setting;
}

inline bool serves_wall_timers(Setting setting) {
  const Wake wake = setting.wake;
  return setting.clock != ClockId::process_cpu &&
         (wake == Wake::automatic || wake == Wake::timerfd || wake == Wake::epoll || wake == Wake::poll ||
          wake == Wake::select);
}

// AddressSanitizer serves the C library's notification threads under a lock that a child can inherit taken.
inline bool sanitizer_survives_forks(Setting setting) {
  return setting.wake != Wake::posix_thread || !under_address_sanitizer();
}

// Straight from the kernel, so that the library is not its own witness.
inline std::chrono::nanoseconds kernel_time(ClockId clock) {
  const clockid_t id = clock == ClockId::monotonic  ? CLOCK_MONOTONIC
                       : clock == ClockId::boottime ? CLOCK_BOOTTIME
                                                    : CLOCK_PROCESS_CPUTIME_ID;
  timespec time{};
  ::clock_gettime(id, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// While one lives the clock moves, which for CPU time takes a busy thread.
class RunningClock {
 public:
  explicit RunningClock(ClockId clock) {
    if (clock != ClockId::process_cpu) return;
    worker_ = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }

 private:
  std::jthread worker_;
};

class Rig {
 public:
  Rig(Setting setting, Kind kind) : clock_(setting.clock) {
    if (kind == Kind::loop) {
      loop_.emplace(setting.for_loop());
    } else {
      runtime_.emplace(setting.for_runtime());
    }
  }

  Scheduler& operator*() noexcept { return loop_ ? static_cast<Scheduler&>(*loop_) : *runtime_; }
  Scheduler* operator->() noexcept { return &**this; }

  // Until nothing is pending.
  void run() {
    const RunningClock running(clock_);
    run_idly();
  }

  // The same without spending CPU time.
  void run_idly() { loop_ ? loop_->run() : runtime_->wait_idle(); }

 private:
  ClockId clock_;
  std::optional<Loop> loop_;
  std::optional<Runtime> runtime_;
};

// A timer that checks, against the kernel's clock, that it is not early.
class Witness {
 public:
  Witness(Scheduler& scheduler, ClockId clock) : clock_(clock), timer_(scheduler, [this] { fire(); }) {}

  void start(std::chrono::nanoseconds delay) {
    not_before_ = kernel_time(clock_) + delay;
    timer_.start(delay);
  }

  [[nodiscard]] int runs() const noexcept { return runs_; }

 private:
  void fire() {
    CHECK(kernel_time(clock_) >= not_before_);
    ++runs_;
  }

  ClockId clock_;
  std::chrono::nanoseconds not_before_{};
  std::atomic<int> runs_{0};
  Timer timer_;
};

// Starts a timer and drives the rig until that has fired.
inline void check_fires(Rig& rig, ClockId clock, std::chrono::nanoseconds delay) {
  Witness witness(*rig, clock);
  witness.start(delay);
  rig.run();
  CHECK(witness.runs() == 1);
}

// Calls a check, and names it in the report of any failure.
#define RUN(check, ...) \
  do {                  \
    INFO(#check);       \
    check(__VA_ARGS__); \
  } while (false)

// The three parts of the conformance suite.
void check_conformance(Setting setting);
void check_loop_forks(Setting setting);
void check_runtime_forks(Setting setting);

}  // namespace horolog::test
