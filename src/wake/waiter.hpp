// All that one driver asks of the kernel: a waker, spinning for the last stretch, and a wall-clock alarm.
// Threads: as for Waker. The wall alarm is the caller's to guard; a wait only looks whether it rings.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "wake/head_start.hpp"
#include "wake/waker.hpp"
#include "wake/wall_alarm.hpp"

namespace horolog::wake {

class Waiter {
 public:
  // `choice` is what the user asked for, and the waker what came of it.
  Waiter(std::unique_ptr<Waker> waker, Wake choice, ClockId clock, Nanos spin) noexcept;

  void wait_until(Nanos deadline);

  void interrupt() noexcept {
    interrupted_.store(true, std::memory_order_relaxed);
    waker_->interrupt();
  }

  // These two throw std::system_error if the mechanism cannot serve them.
  [[nodiscard]] Pollable& pollable();
  void open_wall_alarm();

  [[nodiscard]] WallAlarm& wall_alarm() noexcept { return wall_alarm_; }

  void before_fork() noexcept { waker_->before_fork(); }
  void after_fork_in_parent() noexcept { waker_->after_fork(); }

  // A fork handler cannot report a failure, so ensure_open() tries again and throws.
  void after_fork_in_child() noexcept;
  void ensure_open() {
    if (!is_open_) [[unlikely]]
      reopen();
  }

 private:
  void sleep_then_spin(Nanos spin_from, Nanos deadline);
  [[nodiscard]] bool has_news() const noexcept;
  void reopen();
  void watch_wall_alarm();

  std::unique_ptr<Waker> waker_;
  ClockId clock_;
  Nanos spin_;
  std::optional<HeadStart> head_start_;   // instead of spin_
  std::atomic<bool> interrupted_{false};  // only ends a spin; the caller's lock publishes the reason
  WallAlarm wall_alarm_;
  std::atomic<bool> has_wall_alarm_{false};  // publishes its descriptor to a spinning thread
  bool is_open_ = true;
};

}  // namespace horolog::wake
