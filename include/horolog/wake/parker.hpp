// One wait of one thread, which any other thread can end.
// Timing:   an unpark() that comes before the wait is not lost.
// Lifetime: it must outlive calls to unpark(), so unparkers hold a lock that its owner takes after waking.
#pragma once

#include <atomic>
#include <cstdint>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

class Waker;

class Parker {
 public:
  // Returns true to exactly one caller: the one that ended the wait.
  bool unpark() noexcept;

  [[nodiscard]] bool unparked() const noexcept { return state_.load(std::memory_order_acquire) == ended; }

  // Blocks until unpark(), or until the monotonic clock reaches the deadline.
  void park_until(Nanos deadline = never) noexcept;

  // The same on the waker's clock, but it may return early. The waker must outlive calls to unpark().
  void park_on(Waker& waker, Nanos deadline);

  // Begins another wait. What preceded any unpark() so far is visible afterwards.
  void reset() noexcept { state_.exchange(awake); }

 private:
  enum State : std::uint32_t { awake, on_futex, on_waker, ended };

  bool change(State from, State to) noexcept;

  std::atomic<std::uint32_t> state_{awake};
  std::atomic<Waker*> waker_{nullptr};  // published by the change to on_waker
};

}  // namespace horolog::wake
