#include "sched/engine.hpp"

namespace horolog::detail {
namespace {

constexpr bool is_pooled(Role role) noexcept { return role == Role::timeout || role == Role::interval; }

}  // namespace

TimerId Engine::start_owned(Callback& callback, Nanos span) {
  Guard guard(*this);
  if (!accepts_work()) return {};
  OwnedEntry& entry = pool_.acquire();
  if (callback.moving_runs_user_code()) {
    const Unlocked unlocked(guard);
    entry.callback.take_from(callback);
  } else {
    entry.callback.take_from(callback);
  }
  if (closed()) {
    dispose(entry, guard);
    return {};
  }
  entry.cadence = {.due = deadline_after(start_time(), span), .period = span};
  arm(entry, entry.cadence.due);
  return pool_.name(entry);
}

bool Engine::clear(TimerId id) noexcept {
  Guard guard(*this);
  OwnedEntry* const entry = pool_.find(id);
  if (entry == nullptr) return false;
  entry->serial = 0;
  cancel(*entry);
  if (running_ != entry) dispose(*entry, guard);  // else the driver does, when the callback returns
  return true;
}

void Engine::dispose(OwnedEntry& entry, Guard& guard) noexcept {
  if (!entry.callback.empty() && entry.callback.destroying_runs_user_code()) {
    ++owners_;  // the callback may own the scheduler
    {
      const Unlocked unlocked(guard);
      entry.callback.reset();
    }
    --owners_;
  }
  entry.callback.reset();
  pool_.release(entry);
}

void Engine::post(Callback& callback) {
  auto entry = std::make_unique<PostedEntry>();
  entry->callback.take_from(callback);
  submit(entry);
}

// An entry that is refused stays with the caller, to be destroyed outside the lock.
void Engine::submit(std::unique_ptr<PostedEntry>& entry) {
  const Guard guard(*this);
  if (accepts_work()) arm(*entry.release(), start_time());
}

Entry* Engine::remove_any() noexcept {
  if (queue::Node* const node = queue_.any()) {
    queue_.remove(*node);
    return static_cast<Entry*>(node);
  }
  queue::Node* const node = wall_queue_.top();
  if (node != nullptr) wall_queue_.remove(*node);
  return static_cast<Entry*>(node);
}

// One at a time, because each callback's destructor may stop or destroy other entries.
void Engine::drop_pending() noexcept {
  Guard guard(*this);
  while (Entry* const entry = remove_any()) {
    const Role role = role_of(*entry);
    if (role == Role::posted) {
      const Unlocked unlocked(guard);
      delete static_cast<PostedEntry*>(entry);
    } else if (is_pooled(role)) {
      auto& owned = static_cast<OwnedEntry&>(*entry);
      owned.serial = 0;
      if (entry != running_) dispose(owned, guard);
    }
  }
}

// Done at the child's first use and not at the fork, which is mostly followed by exec. The callbacks are the
// parent's, like those on its other threads' stacks, so their destructors are not run here.
void Engine::forget_parents_entries() noexcept {
  while (Entry* const entry = remove_any()) {
    if (is_pooled(role_of(*entry))) static_cast<OwnedEntry*>(entry)->serial = 0;
  }
  state_ = State::dormant;
}

}  // namespace horolog::detail
