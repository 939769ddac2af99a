#include "sched/loop/host_link.hpp"

#include <algorithm>

#include "sched/guard.hpp"
#include "sched/kernel.hpp"

namespace horolog::detail {

int HostLink::fd() {
  const Guard guard(engine_);
  if (!engine_.accepts_work()) throw_logic_error("this Loop is being destroyed");
  sleeper_.ensure_open();
  if (pollable_ == nullptr) {
    pollable_ = &sleeper_.pollable();
    if (!engine_.firing.is_driven()) hand_back();
  }
  return pollable_->fd();
}

void HostLink::set_host(LoopHost& host) {
  const Guard guard(engine_);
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

// A timer takes the kernel microseconds even if its time has passed, so that case uses an interrupt. So does
// a failure, since a start cannot throw: the host is woken, and its poll() tries again.
void HostLink::arm(std::optional<Nanos> deadline) noexcept {
  try {
    fd_deadline_ = deadline ? *deadline : prepare_to_sleep(engine_, sleeper_);
    if (!deadline && inbox_.has_work()) fd_deadline_ = engine_.queue.turn_time;
    if (fd_deadline_ == never || fd_deadline_ > engine_.timeline().now()) return pollable_->arm(fd_deadline_);
  } catch (const std::exception&) {
    fd_failed_ = true;
  }
  sleeper_.interrupt();
}

void HostLink::hand_back() noexcept {
  if (pollable_ == nullptr) return;
  arm(std::nullopt);
  tell_host();
}

void HostLink::wake_by(Nanos deadline) noexcept {
  if (deadline < fd_deadline_) arm(deadline);
  tell_host();
}

void HostLink::tell_host() noexcept {
  if (engine_.firing.is_driven()) return;  // the turn does so when it ends
  const bool has_work = engine_.has_referenced_timers() || inbox_.has_work();
  engine_.queue.wake_time =
      has_work || host_ == nullptr ? fd_deadline_ : never;  // an idle host hears of any start
  if (host_ != nullptr && std::exchange(host_sees_work_, has_work) != has_work) {
    host_->on_pending_changed(has_work);
  }
  if (host_ == nullptr || has_work || engine_.queue.unreferenced_count == 0) return;
  // Such a host does not hear of steps of the wall clock either, so it looks each second.
  constexpr Nanos second = 1'000'000'000;
  Nanos span = time_until(fd_deadline_, engine_.timeline().now());
  if (!engine_.wall_queue.empty()) {
    span = std::min(
        {span, second, time_until(engine_.wall_queue.first_deadline(), engine_.timeline().wall_now())});
  }
  host_->on_poll_needed_in(std::chrono::nanoseconds(span));
}

}  // namespace horolog::detail
