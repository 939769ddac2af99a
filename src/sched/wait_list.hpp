// Threads that are blocked until a driver has news for them: a condition variable for a Guard.
#pragma once

#include <horolog/detail/list.hpp>
#include <horolog/wake/parker.hpp>

namespace horolog::detail {

class Guard;

class WaitList {
 public:
  // Unlocks and blocks until notify_all(), or until the monotonic clock reaches the deadline. Returns the
  // result that was given to this thread, if any.
  bool wait(Guard& guard, Nanos deadline = never) noexcept;

  // Only the thread that has waited longest gets the result.
  void notify_all(bool result = false) noexcept;

  [[nodiscard]] bool empty() const noexcept { return threads_.empty(); }

  // In a forked child, where those threads do not exist.
  void abandon() noexcept { threads_.abandon(); }

 private:
  struct Blocked : ListItem {
    wake::Parker parker;
    bool result = false;
  };

  List<Blocked> threads_;
};

}  // namespace horolog::detail
