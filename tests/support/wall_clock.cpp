#include "support/wall_clock.hpp"

#include <array>
#include <atomic>
#include <cstdint>

#include "os/linux/kernel_clock.hpp"

extern "C" {
int __real_clock_gettime(clockid_t clock, timespec* time);
int __real_timerfd_create(clockid_t clock, int flags);
int __real_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* before);
ssize_t __real_read(int descriptor, void* buffer, std::size_t size);
int __real_close(int descriptor);
}

namespace horolog::test {
namespace {

std::atomic<WallClock*> replacement{nullptr};
std::array<std::atomic<bool>, 1024> is_wall_timer{};

void mark(int descriptor, bool as_wall_timer) noexcept {
  const auto index = static_cast<std::size_t>(descriptor);
  if (index < is_wall_timer.size()) is_wall_timer[index] = as_wall_timer;
}

WallClock* replacement_for(int descriptor) noexcept {
  const auto index = static_cast<std::size_t>(descriptor);
  return index < is_wall_timer.size() && is_wall_timer[index] ? replacement.load() : nullptr;
}

}  // namespace

WallClock::WallClock() noexcept { replacement = this; }
WallClock::~WallClock() { replacement = nullptr; }

Nanos WallClock::now() const noexcept {
  timespec time{};
  __real_clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * os::nanos_per_second + time.tv_nsec;
}

int WallClock::set_timer(int timer, int flags, const itimerspec& setting) noexcept {
  return __real_timerfd_settime(timer, flags, &setting, nullptr);
}

ssize_t WallClock::read_timer(int timer) noexcept {
  std::uint64_t expiries = 0;
  return __real_read(timer, &expiries, sizeof expiries);
}

extern "C" int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  const WallClock* const wall = clock == CLOCK_REALTIME ? replacement.load() : nullptr;
  if (wall == nullptr) return __real_clock_gettime(clock, time);
  *time = os::to_timespec(wall->now());
  return 0;
}

extern "C" int __wrap_timerfd_create(clockid_t clock, int flags) {
  const int timer = __real_timerfd_create(clock, flags);
  mark(timer, clock == CLOCK_REALTIME);
  return timer;
}

extern "C" int __wrap_close(int descriptor) {
  mark(descriptor, false);
  return __real_close(descriptor);
}

extern "C" int __wrap_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* before) {
  WallClock* const wall = replacement_for(timer);
  return wall != nullptr ? wall->set_timer(timer, flags, *setting)
                         : __real_timerfd_settime(timer, flags, setting, before);
}

extern "C" ssize_t __wrap_read(int descriptor, void* buffer, std::size_t size) {
  WallClock* const wall = replacement_for(descriptor);
  return wall != nullptr ? wall->read_timer(descriptor) : __real_read(descriptor, buffer, size);
}

}  // namespace horolog::test
