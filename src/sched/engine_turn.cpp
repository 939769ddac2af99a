#include <memory>

#include "sched/engine.hpp"

namespace horolog::detail {
namespace {

constexpr bool runs_again(Role role) noexcept { return role != Role::timeout && role != Role::posted; }

// Without destroying what was there.
void overwrite_with_nothing(Callback& callback, Role role) noexcept {
  constexpr auto nothing = [] {};
  switch (role) {
    case Role::timer: std::construct_at(&callback, as_role<Role::timer>, nothing); break;
    case Role::wall_timer: std::construct_at(&callback, as_role<Role::wall_timer>, nothing); break;
    case Role::ticker: std::construct_at(&callback, as_role<Role::ticker>, nothing); break;
    default: std::construct_at(&callback, as_role<Role::interval>, nothing);  // the pool's, or a post
  }
}

}  // namespace

// One run of a callback. The destructor settles everything, so an exception loses nothing.
class Engine::Firing {
 public:
  Firing(Engine& engine, Guard& guard, Entry& entry) noexcept
      : engine_(engine), guard_(guard), entry_(entry), role_(entry.callback.role()) {
    engine_.running_ = &entry_;
    engine_.running_callback_ = &callback_;
    engine_.running_role_ = role_;
    if (entry_.callback.moving_runs_user_code()) {
      // Other threads wait for running_ before they destroy the entry.
      engine_.moving_.store(true);
      guard_.unlock();
      callback_.take_from(entry_.callback);
      engine_.moving_.store(false);
    } else {
      callback_.take_from(entry_.callback);
      guard_.unlock();
    }
  }

  Firing(const Firing&) = delete;
  Firing& operator=(const Firing&) = delete;

  void call(const Tick& tick) { callback_(tick); }

  ~Firing() {
    // Only this thread writes running_, so it may read it unlocked.
    const bool entry_lives = engine_.running_ != nullptr;
    if (!entry_lives || !runs_again(role_)) {
      callback_.reset();
    } else if (callback_.moving_runs_user_code()) {
      engine_.moving_.store(true);
      entry_.callback.take_from(callback_);
      engine_.moving_.store(false);
    }

    guard_.lock();
    if (!callback_.empty()) entry_.callback.take_from(callback_);
    engine_.running_ = nullptr;
    if (!engine_.stoppers_.empty()) {
      const Line line = role_ == Role::wall_timer ? Line::wall : Line::steady;
      (*engine_.stoppers_.begin()).cancelled = entry_lives && engine_.cancel(entry_, line);
      wake_all(engine_.stoppers_);
    }
    if (role_ == Role::posted) delete static_cast<PostedEntry*>(&entry_);
    if (role_ == Role::timeout || (role_ == Role::interval && !entry_.queued())) {
      engine_.dispose(static_cast<OwnedEntry&>(entry_), guard_);
    }
  }

 private:
  Engine& engine_;
  Guard& guard_;
  Entry& entry_;
  Role role_;
  Callback callback_;
};

void Engine::refuse_reentry() const {
  if (driven_by_this_thread())
    throw_logic_error("a scheduler cannot be driven or waited for from its own callback");
}

void Engine::read_turn_time() noexcept {
  set_turn_time(later_of(turn_time(), now()));
  wall_turn_time_ = wall_queue_.empty() ? long_ago : timeline_->wall_now();
}

// The turn ends at the first entry that was started during it: running the rest would break the order.
Entry* Engine::next_due(queue::Sequence mark, queue::Sequence wall_mark) noexcept {
  queue::Node* const wall = wall_queue_.top();
  const bool wall_is_due = wall != nullptr && wall->deadline() <= earlier_of(wall_turn_time_, never - 1);
  const Nanos wall_overdue = wall_is_due ? saturating_sub(wall_turn_time_, wall->deadline()) : 0;

  // Of a wall timer and another, the one that is more overdue goes first.
  if (queue::Node* const steady = queue_.due(saturating_sub(turn_time(), wall_overdue))) {
    return queue_.sequence().issued_since(mark, *steady) ? nullptr : static_cast<Entry*>(steady);
  }
  if (!wall_is_due || wall_queue_.sequence().issued_since(wall_mark, *wall)) return nullptr;
  return static_cast<Entry*>(wall);
}

// Takes a due entry off its queue, or moves it on to its next tick.
Tick Engine::dequeue(Entry& entry) noexcept {
  const Role role = entry.callback.role();
  const Nanos present = role == Role::wall_timer ? wall_turn_time_ : turn_time();
  const std::chrono::nanoseconds lateness(saturating_sub(present, entry.deadline()));
  if (lateness > stats_.max_lateness) stats_.max_lateness = lateness;
  ++stats_.fired;

  if (is_periodic(role)) {
    // A fresh clock, because the stall may be an earlier callback of this very turn.
    Cadence& cadence = static_cast<PeriodicEntry&>(entry).cadence;
    const Tick tick = cadence.take(later_of(read_clock(), turn_time()));
    queue_.schedule(entry, cadence.due);
    return tick;
  }
  if (role == Role::wall_timer) {
    wall_queue_.remove(entry);
  } else {
    queue_.remove(entry);
  }
  if (role == Role::timeout) static_cast<OwnedEntry&>(entry).serial = 0;
  return {};
}

// The caller must be Driving, and must own a share in this engine.
std::size_t Engine::run_due(Guard& guard, std::size_t limit, const std::atomic<bool>* stop) {
  const queue::Sequence mark = queue_.sequence();
  const queue::Sequence wall_mark = wall_queue_.sequence();
  std::size_t ran = 0;
  for (; ran < limit && !closed() && (stop == nullptr || !stop->load(std::memory_order_relaxed)); ++ran) {
    Entry* const entry = next_due(mark, wall_mark);
    if (entry == nullptr) break;
    const Tick tick = dequeue(*entry);
    Firing(*this, guard, *entry).call(tick);
  }
  queue_.advance(turn_time());
  return ran;
}

// In a forked child whose driver was another thread. That thread's stack is still mapped, so a callback that
// was running there can be put back, and its timer used again. One that was half-way through a move is lost.
void Engine::abandon_turn() noexcept {
  if (running_ != nullptr && moving_.load()) {
    overwrite_with_nothing(running_->callback, running_role_);
  } else if (running_ != nullptr && running_->callback.empty() && runs_again(running_role_)) {
    running_->callback.take_from(*running_callback_);
  }
  moving_.store(false);
  running_ = nullptr;
  driver_ = 0;
}

}  // namespace horolog::detail
