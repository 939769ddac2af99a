// The kernel's wall clock and its timers. Tests put another in its place, so that they can step the clock
// without setting the machine's.
// Threads: safe from any. Replace it only while no scheduler exists.
#pragma once

#include <ctime>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

class WallClock {
 public:
  [[nodiscard]] virtual Nanos now() const noexcept;

  // timerfd_settime and read, for a timerfd on CLOCK_REALTIME. They fail as those do.
  virtual int set_timer(int timer, int flags, const itimerspec& setting) noexcept;
  virtual int read_timer(int timer) noexcept;

 protected:
  ~WallClock() = default;
};

extern constinit WallClock* wall_clock;

}  // namespace horolog::wake
