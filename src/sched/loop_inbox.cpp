// How other threads reach a Loop: they leave mail, which the next turn makes due.

#include <mutex>

#include "sched/loop_engine.hpp"

namespace horolog::detail {

// Requires lock_. A Loop that this thread is driving looks for news before it waits. Only the thread that has
// claimed the Loop may read driver_.
void LoopEngine::interrupt_unless_driving() noexcept {
  if (user_.load(std::memory_order_relaxed) != wake::this_thread_id() || driver_ == 0) waiter_->interrupt();
}

// Requires lock_.
void LoopEngine::deliver(Mail& mail) noexcept {
  inbox_.push_back(mail);
  has_mail_.store(true);
  interrupt_unless_driving();
}

void LoopEngine::submit(std::unique_ptr<PostedEntry>& entry) {
  const std::lock_guard guard(lock_);
  if (!waiter_) return;
  ++posts_in_inbox_;
  deliver(entry.release()->mail);
  if (host_ != nullptr) host_->on_posted();
}

void LoopEngine::expedite(Mail& mail) noexcept {
  const std::lock_guard guard(lock_);
  if (waiter_ && !mail.listed()) deliver(mail);
}

void LoopEngine::withdraw(Mail& mail) noexcept {
  const std::lock_guard guard(lock_);
  mail.unlist();
  has_mail_.store(!inbox_.empty());
}

void LoopEngine::collect_mail() noexcept {
  const std::lock_guard guard(lock_);
  while (Mail* const mail = inbox_.pop_front()) {
    if (mail->starts || (mail->entry.queued() && mail->entry.deadline() > turn_time())) {
      queue_.schedule(mail->entry, turn_time());
    }
  }
  posts_in_inbox_ = 0;
  has_mail_.store(false);
}

std::size_t LoopEngine::pending() noexcept {
  const std::size_t queued = KernelEngine::pending();
  const std::lock_guard guard(lock_);
  return queued + posts_in_inbox_;
}

}  // namespace horolog::detail
