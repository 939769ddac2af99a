#include "wake/waiter.hpp"

#include "wake/clock.hpp"
#include "wake/error.hpp"
#include "wake/thread.hpp"

namespace horolog::wake {

// A mechanism that was asked for by name is left bare. CPU time would be spent by the wait for it.
Waiter::Waiter(std::unique_ptr<Waker> waker, Wake choice, ClockId clock, Nanos spin) noexcept
    : waker_(std::move(waker)), clock_(clock), spin_(later_of(spin, 0)) {
  if (choice == Wake::automatic && clock != ClockId::process_cpu && spin_ == 0) head_start_.emplace();
}

void Waiter::wait_until(Nanos deadline) {
  if (deadline == never || (spin_ == 0 && !head_start_)) {
    waker_->wait_until(deadline);
  } else {
    sleep_then_spin(saturating_sub(deadline, head_start_ ? head_start_->amount() : spin_), deadline);
  }
  interrupted_.store(false);
}

void Waiter::sleep_then_spin(Nanos spin_from, Nanos deadline) {
  if (read_clock(clock_) < spin_from) waker_->wait_until(spin_from);
  const Nanos woken_at = read_clock(clock_);
  if (woken_at < spin_from) return;
  if (head_start_) head_start_->learn(woken_at - deadline);
  for (Nanos now = woken_at; now < deadline && !has_news(); now = read_clock(clock_)) relax_cpu();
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
