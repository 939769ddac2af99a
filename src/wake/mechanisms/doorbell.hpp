// A semaphore on which any number of rings end one wait, for notifications that arrive on some other thread.
// Threads:  ring() is safe from any thread and in a signal handler. Each call changes it in one step, so a
//           fork can find it in no state that would lose a ring.
// Lifetime: a notification can arrive after its timer is gone, so doorbells live in storage that is never
//           freed. A late ring then costs the next user one early return.
#pragma once

#include <semaphore.h>

#include "wake/error.hpp"

namespace horolog::wake {

class Doorbell {
 public:
  Doorbell() noexcept { ::sem_init(&semaphore_, 0, 0); }

  // This can fail only by overflow, and then it has been rung already.
  void ring() noexcept { ::sem_post(&semaphore_); }

  void wait() {
    checked_despite_signals("sem_wait", [this] { return ::sem_wait(&semaphore_); });
    int further_rings = 0;
    ::sem_getvalue(&semaphore_, &further_rings);
    for (; further_rings > 0; --further_rings) ::sem_trywait(&semaphore_);
  }

 private:
  sem_t semaphore_{};
};

}  // namespace horolog::wake
