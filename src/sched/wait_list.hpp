// Threads that are blocked until a driver has news for them: a condition variable for a Guard.
#pragma once

#include <utility>

#include <horolog/detail/list.hpp>
#include <horolog/wake/parker.hpp>

namespace horolog::detail {

class WaitList {
 public:
  // Unlocks and blocks until notify_all(), or until the monotonic clock reaches the deadline. Returns the
  // result that this thread was given, if any.
  bool wait(auto& guard, Nanos deadline = never) noexcept {
    Blocked self;
    threads_.push_back(self);
    guard.unlock();
    guard.is_simulated() ? self.parker.park_until(deadline) : self.parker.park_in_real_time(deadline);
    guard.lock();
    self.unlist();
    return self.result;
  }

  // Only the thread that has waited longest gets the result.
  void notify_all(bool result = false) noexcept {
    while (Blocked* const thread = threads_.pop_front()) {
      thread->result = std::exchange(result, false);
      thread->parker.unpark();
    }
  }

  [[nodiscard]] bool empty() const noexcept { return threads_.empty(); }

  // In a forked child, where those threads do not exist.
  void abandon() noexcept { threads_.abandon(); }

 private:
  struct Blocked : ListItem {
    wake::Parker parker{"a stop of a timer whose callback is running"};
    bool result = false;
  };

  List<Blocked> threads_;
};

}  // namespace horolog::detail
