#include "wake/wall_clock.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cstdint>

#include "wake/clock.hpp"

namespace horolog::wake {
namespace {

class KernelWallClock final : public WallClock {};

constinit KernelWallClock kernel_wall_clock;

}  // namespace

constinit WallClock* wall_clock = &kernel_wall_clock;

Nanos WallClock::now() const noexcept { return read_kernel_clock(CLOCK_REALTIME); }

int WallClock::set_timer(int timer, int flags, const itimerspec& setting) noexcept {
  return ::timerfd_settime(timer, flags, &setting, nullptr);
}

int WallClock::read_timer(int timer) noexcept {
  std::uint64_t expiries = 0;
  return static_cast<int>(::read(timer, &expiries, sizeof expiries));
}

}  // namespace horolog::wake
