// An entry is one timer as the engine sees it: a place in a queue, a deadline and a callback.
#pragma once

#include <atomic>
#include <utility>

#include <horolog/detail/callback.hpp>
#include <horolog/detail/thread_id.hpp>
#include <horolog/queue/node.hpp>
#include <horolog/time/cadence.hpp>

namespace horolog::detail {

class Engine;

// What an entry points to, in order to find its engine. Each engine has two of these: its TimerQueue, and a
// bare one for the entries that are unreferenced. Those must be counted, and that one sends all their calls
// out of line.
struct Home {
  // In place of a thread's id: no thread may work inline.
  static constexpr ThreadId out_of_line = 1;

  std::atomic<ThreadId> user;  // see TimerQueue::Claim
  Engine& engine;
};

// It takes 64 bytes, and is all that a Timer is.
struct Entry : queue::Node {
  Entry() noexcept = default;

  template <Kind kind, class F>
  Entry(KindTag<kind> tag, Home& its_home, F&& function)
      : callback(tag, std::forward<F>(function)), home_(&its_home) {}

  // Atomic only because a Runtime's threads read it before they have the lock. Both values lead to one
  // engine.
  [[nodiscard]] Home& home() const noexcept { return *home_.load(std::memory_order_relaxed); }
  void set_home(Home& home) noexcept { home_.store(&home, std::memory_order_relaxed); }

  Callback callback;  // empty while it runs: it is moved out, so that it can destroy its own entry

 private:
  std::atomic<Home*> home_{nullptr};
};

struct PeriodicEntry : Entry {
  using Entry::Entry;

  Cadence cadence;  // guarded as the queue is
};

}  // namespace horolog::detail
