// An entry is one timer as the engine sees it: a place in a queue, a deadline and a callback.
#pragma once

#include <utility>

#include <horolog/detail/callback.hpp>
#include <horolog/queue/node.hpp>
#include <horolog/time/cadence.hpp>

namespace horolog::detail {

class TimerQueue;

// It takes 64 bytes, and is all that a Timer is.
struct Entry : queue::Node {
  Entry() noexcept = default;

  template <Kind kind, class F>
  Entry(KindTag<kind> tag, TimerQueue& its_queue, F&& function)
      : queue(&its_queue), callback(tag, std::forward<F>(function)) {}

  TimerQueue* queue = nullptr;
  Callback callback;  // empty while it runs: it is moved out, so that it can destroy its own entry
};

struct PeriodicEntry : Entry {
  using Entry::Entry;

  Cadence cadence;  // guarded as the queue is
};

}  // namespace horolog::detail
