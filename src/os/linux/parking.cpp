#include "os/parking.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "os/linux/timer_slack.hpp"
#include "os/posix/timespec.hpp"

namespace horolog::os {

void wait_on(const Word& word, std::uint32_t expected, Nanos span) noexcept {
  const NoTimerSlack precise(span);
  const timespec timeout = to_timespec(span);
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, span == never ? nullptr : &timeout, nullptr, 0);
}

void wake_one(const Word* word) noexcept {
  ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

void wake_all(const Word* word) noexcept {
  ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace horolog::os
