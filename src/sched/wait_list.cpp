#include "sched/wait_list.hpp"

#include "sched/guard.hpp"

namespace horolog::detail {

bool WaitList::wait(Guard& guard, Nanos deadline) noexcept {
  Blocked self;
  threads_.push_back(self);
  {
    const Unlocked unlocked(guard);
    self.parker.park_until(deadline);
  }
  self.unlist();
  return self.result;
}

void WaitList::notify_all(bool result) noexcept {
  while (Blocked* const thread = threads_.pop_front()) {
    thread->result = std::exchange(result, false);
    thread->parker.unpark();
  }
}

}  // namespace horolog::detail
