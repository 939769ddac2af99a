// Lets a test step the wall clock as the library sees it, without setting the machine's.
// The linker sends the library's system calls here, in the test programs that link test-wall-clock.
#pragma once

#include <sys/types.h>

#include <ctime>

#include <horolog/time/nanos.hpp>

namespace horolog::test {

// The kernel's wall clock and its timers. One that is derived from this takes their place for as long as it
// lives, which must be longer than any scheduler does.
class WallClock {
 public:
  WallClock() noexcept;
  WallClock(const WallClock&) = delete;
  WallClock& operator=(const WallClock&) = delete;

  [[nodiscard]] virtual Nanos now() const noexcept;

  // timerfd_settime and read, for a timerfd on CLOCK_REALTIME. They fail as those do.
  virtual int set_timer(int timer, int flags, const itimerspec& setting) noexcept;
  virtual ssize_t read_timer(int timer) noexcept;

 protected:
  ~WallClock();
};

}  // namespace horolog::test
