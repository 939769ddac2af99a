#include <horolog/wake/lock.hpp>

#include "wake/clock.hpp"
#include "wake/futex.hpp"
#include "wake/thread.hpp"

namespace horolog::wake {

bool Lock::spin_to_lock() noexcept {
  constexpr int spins = 100;
  for (int spin = 0; spin < spins; ++spin) {
    if (held_.load(std::memory_order_relaxed) == 0 && try_lock()) return true;
    relax_cpu();
  }
  return false;
}

void Lock::lock_contended() noexcept {
  constexpr Nanos missed_wake_bound = 1'000'000;
  while (!spin_to_lock()) {
    has_parked_.store(true);
    futex_wait(held_, 1, read_clock(ClockId::monotonic) + missed_wake_bound);
  }
}

// Waking everyone lets the flag be cleared, so later unlocks are cheap while the woken wait for a core.
void Lock::unlock_contended() noexcept {
  has_parked_.store(false, std::memory_order_relaxed);
  held_.store(0, std::memory_order_release);
  futex_wake_all(&held_);
}

}  // namespace horolog::wake
