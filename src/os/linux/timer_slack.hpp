// While one lives, the kernel does not add this thread's timer slack (50 us by default) to a wait.
#pragma once

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <horolog/time/nanos.hpp>

namespace horolog::os {

class NoTimerSlack {
 public:
  // The C library's prctl() returns an int, which cuts off a slack of over two seconds.
  explicit NoTimerSlack(Nanos wait) noexcept
      : before_(wait != never ? ::syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L) : 0) {
    if (before_ > least) ::prctl(PR_SET_TIMERSLACK, least);
  }
  NoTimerSlack(const NoTimerSlack&) = delete;
  NoTimerSlack& operator=(const NoTimerSlack&) = delete;
  ~NoTimerSlack() {
    if (before_ > least) ::prctl(PR_SET_TIMERSLACK, before_);
  }

 private:
  static constexpr long least = 1;  // zero would mean the default

  long before_;
};

}  // namespace horolog::os
