#include "wake/right_of_way.hpp"

#include <thread>

#include "wake/clock.hpp"

namespace horolog::wake {
namespace {

struct Record {
  bool is_driver = false;
  unsigned calls_while_drivers_waited = 0;
  CollisionCount collisions;
};

constinit thread_local Record this_thread;

}  // namespace

void RightOfWay::give_to_this_thread() noexcept { this_thread.is_driver = true; }

void RightOfWay::make_way() noexcept {
  if (this_thread.is_driver) return;
  if (++this_thread.calls_while_drivers_waited % calls_per_offer == 0) std::this_thread::yield();
}

void RightOfWay::lock_after_collision(Lock& lock) noexcept {
  if (!this_thread.is_driver) {
    if (this_thread.collisions.add([] { return read_clock(ClockId::monotonic); })) std::this_thread::yield();
    lock.lock();
  } else if (!lock.spin_to_lock()) {
    waiting_drivers_.count.fetch_add(1, std::memory_order_relaxed);
    lock.lock();
    waiting_drivers_.count.fetch_sub(1, std::memory_order_relaxed);
  }
}

}  // namespace horolog::wake
