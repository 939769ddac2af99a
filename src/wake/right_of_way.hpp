// How an engine's lock is taken, so that timers fire on time even when busy threads outnumber the cores.
//
// A thread that does little but start timers is often preempted while it holds a lock, and then waits whole
// time slices for its core. So busy threads offer their cores, at a moment when they hold no engine's lock:
//  - while any driver's thread is kept waiting for a lock, which lets the holder run;
//  - when they keep colliding at one lock, which lets a thread of another shard run instead.
// With a core to spare the offer returns at once. A thread that makes few calls hardly ever makes it.
#pragma once

#include <atomic>
#include <utility>

#include <horolog/time/nanos.hpp>
#include <horolog/wake/lock.hpp>

namespace horolog::wake {

// One thread's collisions at locks.
class CollisionCount {
 public:
  static constexpr unsigned batch = 64;

  // True at the end of each batch that came in quick succession.
  template <class ReadClock>
  [[nodiscard]] bool add(ReadClock clock) noexcept {
    if (++count_ % batch != 0) return false;
    const Nanos now = clock();
    return now - std::exchange(batch_ended_at_, now) < quick;
  }

 private:
  static constexpr Nanos quick = 1'000'000;  // a thread that collides less often loses little by it

  unsigned count_ = 0;
  Nanos batch_ended_at_ = 0;
};

class RightOfWay {
 public:
  static constexpr unsigned calls_per_offer = 512;

  // For the rest of its life the calling thread is a driver's: others make way for it, and it makes none.
  static void give_to_this_thread() noexcept;

  static void lock(Lock& lock) noexcept {
    if (a_driver_waits()) [[unlikely]]
      make_way();
    if (!lock.try_lock()) [[unlikely]]
      lock_after_collision(lock);
  }

  [[nodiscard]] static bool a_driver_waits() noexcept {
    return waiting_drivers_.count.load(std::memory_order_relaxed) != 0;
  }

  // The parent's drivers are not there to say when they have stopped waiting.
  static void after_fork_in_child() noexcept { waiting_drivers_.count.store(0, std::memory_order_relaxed); }

 private:
  static void make_way() noexcept;
  static void lock_after_collision(Lock& lock) noexcept;

  // Every call reads it, so it has a cache line to itself.
  struct alignas(64) Counter {
    std::atomic<unsigned> count;
  };
  static inline constinit Counter waiting_drivers_{};
};

}  // namespace horolog::wake
