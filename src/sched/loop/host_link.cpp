#include "sched/loop/host_link.hpp"

#include "sched/kernel_turn.hpp"

namespace horolog::detail {

int HostLink::fd() {
  sleeper_.ensure_open();
  if (pollable_ == nullptr) {
    pollable_ = &sleeper_.pollable();
    if (!engine_.firing.is_driven()) hand_back();
  }
  return pollable_->fd();
}

void HostLink::set_host(LoopHost& host) {
  if (host_ != nullptr) throw_logic_error("this Loop already has a host");
  static_cast<void>(fd());
  exchange_host(&host);
  tell_host();
}

LoopHost* HostLink::exchange_host(LoopHost* host) noexcept {
  host_sees_work_ = false;
  engine_.queue.reports_idle = host != nullptr;
  const std::lock_guard lock(engine_.mutex);
  return std::exchange(host_, host);
}

Nanos HostLink::begin_poll() {
  if (pollable_ == nullptr) return never;
  sleeper_.ensure_open();
  pollable_->acknowledge();
  if (std::exchange(fd_failed_, false)) pollable_->arm(prepare_to_sleep(engine_, sleeper_));
  return fd_deadline_;
}

// A timer takes the kernel microseconds even if its time has passed, so that case uses an interrupt.
void HostLink::arm(Nanos deadline) {
  fd_deadline_ = deadline;
  if (deadline != never && deadline <= engine_.timeline().now()) return sleeper_.interrupt();
  pollable_->arm(deadline);
}

// A start cannot throw. So the host is woken, and its poll() tries again.
void HostLink::leave_failure_to_poll() noexcept {
  fd_failed_ = true;
  sleeper_.interrupt();
}

void HostLink::hand_back() noexcept {
  if (pollable_ == nullptr) return;
  try {
    const Nanos deadline = prepare_to_sleep(engine_, sleeper_);
    arm(inbox_.has_work() ? engine_.queue.turn_time : deadline);
  } catch (const std::exception&) {
    leave_failure_to_poll();
  }
  tell_host();
}

void HostLink::wake_by(Nanos deadline) noexcept {
  try {
    if (deadline < fd_deadline_) arm(deadline);
  } catch (const std::exception&) {
    leave_failure_to_poll();
  }
  tell_host();
}

void HostLink::tell_host() noexcept {
  if (engine_.firing.is_driven()) return;  // the turn does so when it ends
  const bool has_work = engine_.has_timers() || inbox_.has_work();
  engine_.queue.wake_time =
      has_work || host_ == nullptr ? fd_deadline_ : never;  // an idle host hears of any start
  if (host_ != nullptr && std::exchange(host_sees_work_, has_work) != has_work) {
    host_->on_pending_changed(has_work);
  }
}

}  // namespace horolog::detail
