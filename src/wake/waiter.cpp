#include "wake/waiter.hpp"

#include "wake/clock.hpp"
#include "wake/error.hpp"
#include "wake/thread.hpp"

namespace horolog::wake {

void Waiter::wait_until(Nanos deadline) {
  const Nanos spin_from = deadline == never ? never : saturating_sub(deadline, later_of(spin_, 0));
  if (spin_from == deadline || read_clock(clock_) < spin_from) waker_->wait_until(spin_from);
  if (spin_from != deadline && read_clock(clock_) >= spin_from) {
    while (read_clock(clock_) < deadline && !has_news()) relax_cpu();
  }
  interrupted_.store(false);
}

bool Waiter::has_news() const noexcept {
  return interrupted_.load(std::memory_order_relaxed) || (has_wall_alarm_ && wall_alarm_.ringing());
}

Pollable& Waiter::pollable() {
  Pollable* const pollable = waker_->pollable();
  if (pollable == nullptr)
    throw_system_error(ENOTSUP, "Loop::fd() needs Wake::timerfd and a clock that it serves");
  return *pollable;
}

void Waiter::open_wall_alarm() {
  ensure_open();
  if (has_wall_alarm_) return;
  watch_wall_alarm();
  has_wall_alarm_ = true;
}

void Waiter::watch_wall_alarm() {
  wall_alarm_.open();
  if (waker_->watch(wall_alarm_.fd())) return;
  wall_alarm_.close();
  throw_system_error(ENOTSUP,
                     "a WallTimer needs Wake::timerfd, epoll, poll or select, and a clock that it serves");
}

void Waiter::after_fork_in_child() noexcept {
  waker_->after_fork();
  is_open_ = false;
  try {
    reopen();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): ensure_open() reports it
  }
}

void Waiter::reopen() {
  wall_alarm_.close();
  waker_->reopen();
  if (has_wall_alarm_) watch_wall_alarm();
  is_open_ = true;
}

}  // namespace horolog::wake
