// What application code takes by reference, so that it runs unchanged on a Loop, a Runtime or a Sim.
// Timing:   a callback never starts early; callbacks run by deadline, ties in the order of their last start.
// Threads:  a Runtime and a Sim are thread-safe. A Loop belongs to one thread at a time, except for post(),
//           now(), wall_now() and timeline().
// Lifetime: destroying a scheduler drops its timeouts, intervals and posts, and leaves its timers idle.
// Errors:   misuse throws std::invalid_argument, the kernel's refusal std::system_error; nothing is lost.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <horolog/sched/core.hpp>
#include <horolog/time.hpp>

namespace horolog {

class Scheduler;
class Timeline;

struct Stats {
  std::uint64_t fired = 0;                   // callbacks started, posted ones included
  std::uint64_t wakeups = 0;                 // times the driver came back from a wait
  std::chrono::nanoseconds max_lateness{0};  // from a deadline to the start of the turn that served it
};

namespace detail {

class Engine;
class OwnedPool;

// The core that a timer made by the calling thread belongs to.
inline Core& core_of(const Scheduler& scheduler) noexcept;

}  // namespace detail

// Names one timeout or interval. It is never reused, so clearing it late or on another scheduler is harmless.
class TimerId {
 public:
  constexpr TimerId() noexcept = default;

  explicit constexpr operator bool() const noexcept { return serial_ != 0; }
  friend constexpr auto operator<=>(TimerId, TimerId) noexcept = default;

 private:
  friend class Scheduler;
  friend class detail::OwnedPool;

  std::uint64_t serial_ = 0;
  std::uint32_t index_ = 0;
  std::uint32_t shard_ = 0;
};

class Scheduler {
 public:
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  [[nodiscard]] TimePoint now() const noexcept;
  [[nodiscard]] WallTime wall_now() const noexcept;

  // Callbacks and awaiters that are yet to run; not sleeping threads or chan timers.
  [[nodiscard]] std::size_t pending() const noexcept;
  [[nodiscard]] Stats stats() const noexcept;

  // Runs the callback once, after the delay. The scheduler owns it; keep the id only if you may clear it.
  template <CallableWithNoArguments F>
  TimerId set_timeout(Duration delay, F&& callback) {
    detail::Callback erased(detail::as_role<detail::Role::timeout>, std::forward<F>(callback));
    return start_owned(erased, delay.nanos());
  }

  // Runs the callback every period, without drift, as a Ticker with Missed::skip does.
  template <CallableWithTickOrNothing F>
  TimerId set_interval(Duration period, F&& callback) {
    const Nanos nanos = checked_period(period);
    detail::Callback erased(detail::as_role<detail::Role::interval>, std::forward<F>(callback));
    return start_owned(erased, nanos);
  }

  // True if this prevented a run; false for a spent, stale or default id. Frees the callback at once or, if
  // it is running, when it returns. Never waits.
  bool clear(TimerId id) noexcept;

  // Runs the callback in a later turn. One thread's posts run in the order it made them.
  template <CallableWithNoArguments F>
  void post(F&& callback) {
    detail::Callback erased(detail::as_role<detail::Role::posted>, std::forward<F>(callback));
    post_erased(erased);
  }

  TimerId set_timeout(Duration, ExpectedACallbackWithNoArguments) = delete;
  TimerId set_interval(Duration, ExpectedACallbackTakingTickOrNothing) = delete;
  void post(ExpectedACallbackWithNoArguments) = delete;

  // For building blocking waits: see <horolog/sched/timeline.hpp>.
  [[nodiscard]] Timeline& timeline() const noexcept;

 protected:
  // A driver passes its engines to open() in its constructor, and calls close() in its destructor.
  Scheduler() noexcept = default;
  void open(detail::Engine* const* engines, std::size_t count) noexcept;
  void close() noexcept;

 private:
  friend detail::Core& detail::core_of(const Scheduler& scheduler) noexcept;

  [[nodiscard]] std::size_t shard_of_this_thread() const noexcept;
  [[nodiscard]] detail::Core& core_of_this_thread() const noexcept;
  TimerId start_owned(detail::Callback& callback, Nanos span);
  void post_erased(detail::Callback& callback);

  detail::Core* only_core_ = nullptr;  // null if there are several
  detail::Engine* const* engines_ = nullptr;
  std::size_t engine_count_ = 0;
};

inline detail::Core& detail::core_of(const Scheduler& scheduler) noexcept {
  return scheduler.only_core_ != nullptr ? *scheduler.only_core_ : scheduler.core_of_this_thread();
}

}  // namespace horolog
