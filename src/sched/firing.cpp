#include "sched/firing.hpp"

#include "sched/guard.hpp"

namespace horolog::detail {

// Unlike a Guard's mark this is one atomic step, so two threads that run one Loop are always caught.
Firing::Driving::Driving(Firing& firing) : thread_(firing.thread_) {
  firing.refuse_reentry();
  if (thread_.exchange(this_thread_id(), std::memory_order_relaxed) != no_thread) abort_for_two_threads();
}

void Firing::refuse_reentry() const {
  if (is_driven_by_this_thread()) {
    throw_logic_error("a scheduler cannot be driven or waited for from its own callback");
  }
}

void Firing::run(Engine& engine, Entry& entry, Guard& guard) {
  operations_ = &operations_of(entry.callback.kind());
  const Tick tick = operations_->reschedule(engine, entry);
  entry_ = &entry;  // from here on, another thread that wants to destroy it must wait
  move_callback(entry.callback, callback_, guard);
  guard.unlock();

  const auto on_exit = [&](Firing* self) { self->finish(engine, guard); };
  const std::unique_ptr<Firing, decltype(on_exit)> even_if_it_throws(this, on_exit);
  callback_(tick);
}

// It is entered unlocked, and returns locked.
void Firing::finish(Engine& engine, Guard& guard) noexcept {
  Entry* const entry = entry_;
  if (entry == nullptr || !operations_->runs_again) {
    callback_.reset();
  } else if (callback_.moving_runs_user_code()) {
    entry->callback.take_from(callback_);
  }
  guard.lock();
  if (entry != nullptr && !callback_.empty()) entry->callback.take_from(callback_);
  if (!stoppers_.empty()) stoppers_.notify_all(entry != nullptr && engine.cancel(*entry));
  entry_ = nullptr;
  if (entry != nullptr) operations_->finish(engine, *entry, guard);
}

void Firing::forget_other_threads() noexcept {
  stoppers_.abandon();
  if (!is_driven_by_this_thread()) thread_.store(no_thread, std::memory_order_relaxed);
}

// A callback that was caught in the middle of a move is lost. The destructors are the parent's to run.
// NOLINTNEXTLINE(bugprone-exception-escape): no thread is driving, so Driving does not throw
void Firing::recover(Engine& engine, Guard& guard) noexcept {
  if (is_driven()) return;  // a callback has forked, and is still running here
  if (entry_ != nullptr && entry_->callback.empty()) {
    const Driving driving(*this);
    if (callback_.empty() || !operations_->runs_again) {
      operations_->fill(entry_->callback);
    } else {
      move_callback(callback_, entry_->callback, guard);
    }
    if (!stoppers_.empty()) stoppers_.notify_all(engine.cancel(*entry_));
  }
  callback_.abandon();
  entry_ = nullptr;
}

}  // namespace horolog::detail
