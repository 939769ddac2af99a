// Changes the calling thread's signal mask for a scope.
#pragma once

#include <pthread.h>

#include <csignal>

namespace horolog::os {

[[nodiscard]] inline sigset_t only_signal(int number) noexcept {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

class ScopedSignalMask {
 public:
  ScopedSignalMask(int how, const sigset_t& signals) noexcept { ::pthread_sigmask(how, &signals, &before_); }
  ScopedSignalMask(const ScopedSignalMask&) = delete;
  ScopedSignalMask& operator=(const ScopedSignalMask&) = delete;
  ~ScopedSignalMask() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace horolog::os
