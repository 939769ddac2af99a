#include "sched/wall_queue.hpp"

namespace horolog::detail {

// A past deadline is queued as the present, or a timer that kept restarting there would starve the others.
bool WallQueue::start(WallEntry& entry, Nanos deadline, Nanos present) noexcept {
  entry.wanted = deadline;
  return heap_.schedule(entry, later_of(deadline, present));
}

// Most entries keep their place. Those queued as "the present" move back with it, and those that asked become
// due. All pass through a second heap in order, so that ties keep theirs.
void WallQueue::follow_step(Nanos present) noexcept {
  queue::Heap moved;
  while (WallEntry* const entry = first()) {
    heap_.remove(*entry);
    const Nanos latest = entry->on_step == OnClockStep::fire ? present : later_of(entry->wanted, present);
    moved.schedule(*entry, earlier_of(entry->deadline(), latest));
  }
  while (queue::Node* const node = moved.top()) {
    moved.remove(*node);
    heap_.schedule(*node, node->deadline());
  }
}

}  // namespace horolog::detail
