#include <horolog/detail/mutex.hpp>

#include "os/parking.hpp"

namespace horolog::detail {

// A thread that has slept takes the mutex as `contended`, because others may still be asleep.
void Mutex::lock_contended() noexcept {
  if (os::spin_until([this] { return state_.load(std::memory_order_relaxed) == unlocked && try_lock(); })) {
    return;
  }
  while (state_.exchange(contended, std::memory_order_acquire) != unlocked) os::wait_on(state_, contended);
}

void Mutex::wake_one(const os::Word* state) noexcept { os::wake_one(state); }

}  // namespace horolog::detail
