#include "sched/engine.hpp"

namespace horolog::detail {

void Engine::attach_wall() {
  const Guard guard(*this);
  if (!closed()) open_wall_alarm();
  ++owners_;
}

// A past deadline is queued as the present, or a timer that kept restarting there would starve the others.
bool Engine::start_wall(WallEntry& entry, Nanos deadline) {
  const Guard guard(*this);
  if (!accepts_work()) return false;
  before_wall_start(deadline);  // first, so that any step after this reading is reported
  const Nanos present = timeline_->wall_now();
  entry.wanted = deadline;
  const bool was_pending = wall_queue_.schedule(entry, later_of(deadline, present));
  const Nanos needs_turn_by = deadline <= present ? turn_time() : never;
  if (needs_turn_by <= wake_time()) on_earlier_deadline(needs_turn_by);
  return was_pending;
}

bool Engine::stop_wall(WallEntry& entry) noexcept {
  const Guard guard(*this);
  return cancel(entry, Line::wall);
}

std::optional<Nanos> Engine::wall_deadline_of(const WallEntry& entry) noexcept {
  const Guard guard(*this);
  return entry.queued() ? std::optional(entry.wanted) : std::nullopt;
}

// Most entries keep their place. Those queued as "the present" move back with it, and those that asked become
// due. All pass through a second heap in order, so that ties keep theirs.
void Engine::follow_wall_step() noexcept {
  const Nanos present = timeline_->wall_now();
  queue::Heap moved;
  while (auto* const entry = static_cast<WallEntry*>(wall_queue_.top())) {
    wall_queue_.remove(*entry);
    const Nanos latest = entry->on_step == OnClockStep::fire ? present : later_of(entry->wanted, present);
    moved.schedule(*entry, earlier_of(entry->deadline(), latest));
  }
  while (queue::Node* const node = moved.top()) {
    moved.remove(*node);
    wall_queue_.schedule(*node, node->deadline());
  }
}

}  // namespace horolog::detail
