// While one lives, the kernel does not add this thread's timer slack (50 us by default) to a short wait.
#pragma once

#include <sys/prctl.h>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

class NoTimerSlack {
 public:
  explicit NoTimerSlack(Nanos wait) noexcept : before_(wait <= short_wait ? ::prctl(PR_GET_TIMERSLACK) : 0) {
    if (before_ > 1) ::prctl(PR_SET_TIMERSLACK, 1UL);  // zero would mean the default
  }
  NoTimerSlack(const NoTimerSlack&) = delete;
  NoTimerSlack& operator=(const NoTimerSlack&) = delete;
  ~NoTimerSlack() {
    if (before_ > 1) ::prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(before_));
  }

 private:
  // Longer waits are mostly timeouts that end early, and not worth three system calls.
  static constexpr Nanos short_wait = 1'000'000'000;

  int before_;
};

}  // namespace horolog::wake
