// A mutex that costs one atomic operation when uncontended, where std::mutex costs two.
// Threads:  a contender spins briefly, then parks. It is not recursive and not fair.
// Lifetime: it may be destroyed as soon as it is unlocked, even while that unlock() is still returning.
#pragma once

#include <atomic>
#include <cstdint>

namespace horolog::wake {

class Lock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }

  [[nodiscard]] bool try_lock() noexcept { return held_.exchange(1, std::memory_order_acquire) == 0; }

  // Tries for a few microseconds, which is enough unless the holder has been preempted or has much to do.
  [[nodiscard]] bool spin_to_lock() noexcept;

  // No fence orders the load against the store, so a contender that parks just between them is missed. It
  // therefore parks with a short timeout. Exclusion rests on held_ alone.
  void unlock() noexcept {
    if (has_parked_.load(std::memory_order_relaxed)) [[unlikely]] {
      unlock_contended();
    } else {
      held_.store(0, std::memory_order_release);
    }
  }

 private:
  void lock_contended() noexcept;
  void unlock_contended() noexcept;

  std::atomic<std::uint32_t> held_{0};
  std::atomic<bool> has_parked_{false};
};

}  // namespace horolog::wake
