#include "wake/wall_alarm.hpp"

#include <sys/timerfd.h>

#include <cstdint>

#include "wake/clock.hpp"
#include "wake/error.hpp"

namespace horolog::wake {

void WallAlarm::open() {
  close();
  descriptor_.reset(checked(::timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"));
  if (state_ != State::off) program(armed_);
}

void WallAlarm::program(Nanos wall_time) {
  for (;;) {
    const itimerspec setting = expiry_at(wall_time);
    const int result =
        ::timerfd_settime(fd(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &setting, nullptr);
    if (result == 0 || errno != ECANCELED) {
      checked(result, "timerfd_settime");
      break;
    }
    // This call has swallowed the report of a step, so ring at once to pass it on.
    stepped_ = true;
    wall_time = 0;
  }
  state_ = State::armed;
  armed_ = wall_time;
}

void WallAlarm::ring_by(Nanos wall_time) {
  if (state_ != State::armed || wall_time < armed_) program(wall_time);
}

void WallAlarm::switch_off() {
  if (state_ == State::off) return;
  const itimerspec off{};
  checked(::timerfd_settime(fd(), 0, &off, nullptr), "timerfd_settime");
  state_ = State::off;
  stepped_ = false;
}

bool WallAlarm::acknowledge() {
  if (state_ == State::off) return false;
  std::uint64_t expiries = 0;
  const ssize_t result = ::read(fd(), &expiries, sizeof expiries);
  if (result < 0 && errno == ECANCELED) {
    stepped_ = true;
  } else if (result < 0 && errno == EAGAIN) {
    return false;
  } else {
    checked(result, "read of a timerfd");
  }
  state_ = State::spent;
  return std::exchange(stepped_, false);
}

}  // namespace horolog::wake
