// The part of an engine that timers reach inline. On a Loop, a start or a stop needs nothing else: no lock
// and no call. docs/architecture.md shows the other parts. Threads: guarded by the engine's mutex or, on a
// Loop, by a Claim.
#pragma once

#include <atomic>
#include <cstddef>

#include <horolog/detail/entry.hpp>
#include <horolog/detail/export.hpp>
#include <horolog/detail/start_clock.hpp>
#include <horolog/detail/thread_id.hpp>
#include <horolog/queue/wheel.hpp>

namespace horolog {
class Timeline;
}

namespace horolog::detail {

class Engine;

// Where an engine's StartClock gets its readings.
struct HOROLOG_EXPORT TimelineMachine {
  [[nodiscard]] Nanos now() const noexcept;
  [[nodiscard]] static std::uint64_t counter() noexcept { return read_counter(); }
  [[nodiscard]] CounterRate counter_rate() const noexcept;

  const Timeline* timeline;
  bool is_monotonic_clock;  // no other is known to follow the cycle counter
};

class TimerQueue {
 public:
  // In place of a thread's id: no thread may work inline, because the engine has a mutex or is closed.
  static constexpr ThreadId out_of_line = 1;

  // Marks a Loop as in use by this thread, for a scope. It fails if another thread is using it, or if calls
  // must go out of line. It is no lock: it only notices most of the times that two threads overlap. Its order
  // is relaxed, because a check must not hide a program's races from ThreadSanitizer.
  class Claim {
   public:
    [[gnu::always_inline]] explicit Claim(TimerQueue& queue) noexcept
        : user_(queue.user), before_(user_.load(std::memory_order_relaxed)) {
      const ThreadId self = this_thread_id();
      granted_ = before_ == no_thread || before_ == self;
      if (granted_) user_.store(self, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the compiler from moving work outside
    }

    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    [[gnu::always_inline]] ~Claim() {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (granted_) user_.store(before_, std::memory_order_relaxed);
    }

    explicit operator bool() const noexcept { return granted_; }

   private:
    std::atomic<ThreadId>& user_;
    ThreadId before_;
    bool granted_;
  };

  struct Outcome {
    bool was_pending;
    bool tell_driver;
  };

  TimerQueue(Engine& its_engine, ThreadId first_user, TimelineMachine machine) noexcept
      : user(first_user), engine(its_engine), clock(machine), turn_time(machine.now()), wheel(turn_time) {}

  // The driver must be told if it means to sleep past the deadline.
  [[gnu::always_inline]] Outcome arm(Entry& entry, Nanos deadline) noexcept {
    return {wheel.schedule(entry, deadline), deadline <= wake_time};
  }

  // The driver must be told if it has asked to hear when the queue runs empty.
  [[gnu::always_inline]] Outcome cancel(Entry& entry) noexcept {
    const bool was_pending = wheel.remove(entry);
    return {was_pending, was_pending && reports_idle && wheel.empty()};
  }

  std::atomic<ThreadId> user;  // see Claim
  Engine& engine;
  std::size_t ref_count = 1;  // of the engine: one for its driver, and one for each timer object
  bool reports_idle = false;
  Nanos wake_time = long_ago;  // when a sleeping driver will next look, or long_ago if it needs no telling
  StartClock<TimelineMachine> clock;
  Nanos turn_time;  // the clock as read for the latest turn
  queue::Wheel wheel;
};

}  // namespace horolog::detail
