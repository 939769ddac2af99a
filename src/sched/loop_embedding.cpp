// How a Loop lives inside someone else's: it keeps fd() armed between polls, and tells a host if it has work.

#include <mutex>

#include "sched/loop_engine.hpp"

namespace horolog::detail {

int LoopEngine::fd() {
  const Guard guard(*this);
  waiter_->ensure_open();
  if (pollable_ == nullptr) {
    pollable_ = &waiter_->pollable();
    if (driver_ == 0) hand_back_to_host();
  }
  return pollable_->fd();
}

int LoopEngine::timeout_ms() noexcept {
  const Guard guard(*this);
  if (has_mail_.load()) return 0;
  const Nanos steady = queue_.next_wake();
  const Nanos wall = wall_queue_.next_wake();
  if (steady == never && wall == never) return -1;
  return ceil_milliseconds(earlier_of(steady == never ? never : time_until(steady, now()),
                                      wall == never ? never : time_until(wall, timeline().wall_now())));
}

void LoopEngine::set_host(LoopHost& host) {
  const Guard guard(*this);
  if (host_ != nullptr) throw_logic_error("this Loop already has a host");
  static_cast<void>(fd());
  exchange_host(&host);
  tell_host();
}

LoopHost* LoopEngine::exchange_host(LoopHost* host) noexcept {
  host_sees_work_ = false;
  reports_drained_ = host != nullptr;
  const std::lock_guard guard(lock_);
  return std::exchange(host_, host);
}

// A start cannot throw, so the host is woken, and its poll() tries again.
void LoopEngine::leave_failure_to_poll() noexcept {
  fd_failed_ = true;
  waiter_->interrupt();
}

// The kernel takes microseconds to notice that a deadline has passed, so that case uses the interrupter.
void LoopEngine::signal_fd_by(Nanos deadline) noexcept {
  fd_deadline_ = deadline;
  if (deadline != never && deadline <= now()) return waiter_->interrupt();
  try {
    pollable_->arm(deadline);
  } catch (const std::exception&) {
    leave_failure_to_poll();
  }
}

void LoopEngine::hand_back_to_host() noexcept {
  if (pollable_ == nullptr) return;
  try {
    signal_fd_by(next_turn());
  } catch (const std::exception&) {
    leave_failure_to_poll();
  }
  set_wake_time(fd_deadline_);
  tell_host();
}

void LoopEngine::on_earlier_deadline(Nanos deadline) noexcept {
  if (deadline < fd_deadline_) signal_fd_by(deadline);
  set_wake_time(fd_deadline_);
  tell_host();
}

void LoopEngine::on_drained() noexcept { tell_host(); }

void LoopEngine::tell_host() noexcept {
  if (host_ == nullptr || driver_ != 0) return;  // a turn tells it when it ends
  const bool work = has_work();
  set_wake_time(work ? fd_deadline_ : never);  // an idle host must hear of any start
  if (std::exchange(host_sees_work_, work) != work) host_->on_pending_changed(work);
}

}  // namespace horolog::detail
