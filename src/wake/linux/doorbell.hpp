// A semaphore on which any number of rings end one wait, for notifications that arrive on some other thread.
// Threads:  ring() is safe from any thread and in a signal handler. Each call changes it in one step, so a
//           fork can find it in no state that would lose a ring.
// Lifetime: a notification can arrive after its timer is gone, so doorbells live in storage that is never
//           freed. A late ring then costs the next user one early return.
#pragma once

#include <semaphore.h>

#include "os/linux/kernel_clock.hpp"
#include "os/posix/checked.hpp"

namespace horolog::wake {

class Doorbell {
 public:
  Doorbell() noexcept { ::sem_init(&semaphore_, 0, 0); }

  // This can fail only by overflow, and then it has been rung already.
  void ring() noexcept { ::sem_post(&semaphore_); }

  void wait() {
    os::checked_despite_signals("sem_wait", [this] { return ::sem_wait(&semaphore_); });
    take_further_rings();
  }

  // Returns whether it was rung. It may give up early.
  bool wait_for(Nanos span) noexcept {
    const timespec until = os::to_timespec(os::read_kernel_clock(CLOCK_REALTIME) + span);
    if (::sem_timedwait(&semaphore_, &until) != 0) return false;
    take_further_rings();
    return true;
  }

 private:
  void take_further_rings() noexcept {
    int count = 0;
    ::sem_getvalue(&semaphore_, &count);
    for (; count > 0; --count) ::sem_trywait(&semaphore_);
  }

  sem_t semaphore_{};
};

}  // namespace horolog::wake
