// One wait of one thread, which any other thread can end.
// Timing:   an unpark() that comes before the wait is not lost.
// Lifetime: it must outlive calls to unpark(), so unparkers hold a lock that its owner takes after waking.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <atomic>
#include <cstdint>

#include <horolog/detail/export.hpp>
#include <horolog/time/nanos.hpp>

namespace horolog::wake {

class Backend;

class HOROLOG_EXPORT Parker {
 public:
  Parker() noexcept = default;

  // The purpose completes "waits in ...", for a Sim's report of a deadlock.
  explicit Parker(const char* purpose) noexcept : purpose_(purpose) {}
  [[nodiscard]] const char* purpose() const noexcept { return purpose_; }

  // The time on the monotonic clock at which another thread will end this wait, or `never`. A Sim asks for it
  // before it reports a deadlock. Only the waiting thread sets it, before it blocks.
  void set_real_timeout(Nanos time) noexcept { real_timeout_ = time; }
  [[nodiscard]] Nanos real_timeout() const noexcept { return real_timeout_; }

  // Returns true to exactly one caller: the one that ended the wait.
  bool unpark() noexcept;

  [[nodiscard]] bool unparked() const noexcept {
    return (state_.load(std::memory_order_acquire) & ended) != 0;
  }

  // Blocks until unpark(). Among a Sim's Threads another runs meanwhile, and this throws if none can.
  void park();

  // The same without throwing, or until the monotonic clock reaches the deadline.
  void park_until(Nanos deadline = never) noexcept;

  // The same, but it keeps its turn on a Sim. It is for what only other threads can bring about.
  void park_in_real_time(Nanos deadline) noexcept;

  // For a call that could have blocked and did not: among a Sim's Threads, another may run now.
  static void offer_turn() noexcept;

  // Begins another wait. What preceded any unpark() so far is visible afterwards.
  void reset() noexcept {
    real_timeout_ = never;
    state_.exchange(awake);
  }

 private:
  friend class Backend;

  // Where the thread is blocked. `ended` is a flag that is added to any of the others.
  enum State : std::uint32_t { awake = 0, on_address = 1, on_backend = 2, ended = 4 };

  bool change(State from, State to) noexcept;

  const char* purpose_ = "a call that blocks";
  Nanos real_timeout_ = never;
  std::atomic<std::uint32_t> state_{awake};
  std::atomic<Backend*> backend_{nullptr};  // published by the change to on_backend
};

}  // namespace horolog::wake

#endif
