// The timers of one engine that follow the wall clock. They have a heap, because that clock can run
// backwards. Threads: guarded as the engine is.
#pragma once

#include <horolog/queue/heap.hpp>
#include <horolog/wall_timer.hpp>

namespace horolog::detail {

class WallQueue {
 public:
  // Both return whether the entry was pending.
  bool start(WallEntry& entry, Nanos deadline, Nanos present) noexcept;
  bool remove(WallEntry& entry) noexcept { return heap_.remove(entry); }

  // The clock has been set, and now shows this.
  void follow_step(Nanos present) noexcept;

  // The first entry in order, or null. due() gives it only if it is due by turn_time.
  [[nodiscard]] WallEntry* first() const noexcept { return static_cast<WallEntry*>(heap_.top()); }
  [[nodiscard]] WallEntry* due() const noexcept {
    return first_deadline() <= earlier_of(turn_time, never - 1) ? first() : nullptr;
  }

  [[nodiscard]] Nanos first_deadline() const noexcept { return heap_.next_wake(); }
  [[nodiscard]] bool empty() const noexcept { return heap_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return heap_.size(); }
  [[nodiscard]] queue::Sequence sequence() const noexcept { return heap_.sequence(); }

  Nanos turn_time = long_ago;  // the wall clock as read for the latest turn, if that had wall timers

 private:
  queue::Heap heap_;
};

}  // namespace horolog::detail
