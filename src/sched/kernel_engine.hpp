// An engine that the kernel wakes: what a Loop and a Runtime's shard have in common.
#pragma once

#include <optional>

#include "sched/engine.hpp"
#include "wake/fork.hpp"
#include "wake/waiter.hpp"

namespace horolog::detail {

// Only the monotonic clock is known to follow the cycle counter.
[[nodiscard]] inline wake::CounterRate counter_rate_for(ClockId clock) noexcept {
  return clock == ClockId::monotonic ? wake::monotonic_counter_rate() : 0;
}

class KernelEngine : public Engine, protected wake::ForkWatcher {
 protected:
  using Engine::Engine;

  void begin_turn() {
    waiter_->ensure_open();
    if (waiter_->wall_alarm().acknowledge()) follow_wall_step();
    read_turn_time();
  }

  // Sets the wall alarm, and returns the deadline for which the waker is needed.
  [[nodiscard]] Nanos prepare_to_wait() {
    waiter_->ensure_open();  // a callback of this turn may have forked
    if (wall_queue_.empty()) {
      waiter_->wall_alarm().switch_off();
    } else if (wall_queue_.next_wake() <= timeline().wall_now()) {
      return turn_time();
    } else {
      waiter_->wall_alarm().ring_by(wall_queue_.next_wake());
    }
    return queue_.next_wake();
  }

  void open_wall_alarm() override { waiter_->open_wall_alarm(); }

  void before_wall_start(Nanos deadline) final {
    waiter_->ensure_open();
    waiter_->wall_alarm().ring_by(deadline);
  }

  void before_fork() noexcept final {
    lock_.lock();
    if (waiter_) waiter_->before_fork();
  }

  void after_fork_in_parent() noexcept final {
    if (waiter_) waiter_->after_fork_in_parent();
    lock_.unlock();
  }

  // The last step of each driver's after_fork_in_child().
  void finish_fork_in_child() noexcept {
    if (waiter_) waiter_->after_fork_in_child();
    lock_.unlock();
  }

  std::optional<wake::Waiter> waiter_;  // made and destroyed under lock_; empty once the scheduler is gone
};

}  // namespace horolog::detail
