#include "wake/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "wake/clock.hpp"

namespace horolog::wake {

void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected, Nanos deadline) noexcept {
  const timespec until = to_timespec(later_of(deadline, 0));
  ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &until,
            nullptr, FUTEX_BITSET_MATCH_ANY);
}

void futex_wake_all(const std::atomic<std::uint32_t>* word) noexcept {
  ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace horolog::wake
