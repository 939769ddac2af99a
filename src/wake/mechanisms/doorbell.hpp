// A semaphore that counts to one, for mechanisms whose notification arrives on some other thread.
// Threads:  ring() is safe from any thread and in a signal handler.
// Lifetime: a notification can arrive after its timer is gone, so doorbells live in storage that is never
//           freed. A late ring then costs the next user one early return.
#pragma once

#include <semaphore.h>

#include <atomic>

#include "wake/error.hpp"

namespace horolog::wake {

class Doorbell {
 public:
  Doorbell() noexcept { ::sem_init(&semaphore_, 0, 0); }

  void ring() noexcept {
    if (!rung_.exchange(true)) ::sem_post(&semaphore_);
  }

  void wait() {
    checked_despite_signals("sem_wait", [this] { return ::sem_wait(&semaphore_); });
    rung_.exchange(false);
  }

  // In a forked child, where another thread may have been half-way through either call.
  void reopen() noexcept {
    ::sem_init(&semaphore_, 0, 1);
    rung_ = true;
  }

 private:
  sem_t semaphore_{};
  std::atomic<bool> rung_{false};
};

}  // namespace horolog::wake
