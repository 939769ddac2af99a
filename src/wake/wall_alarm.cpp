#include "wake/wall_alarm.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include "wake/clock.hpp"
#include "wake/error.hpp"
#include "wake/wall_clock.hpp"

namespace horolog::wake {

void WallAlarm::open() {
  close();
  descriptor_.reset(checked(::timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"));
  if (state_ != State::off) program(armed_);
}

void WallAlarm::program(Nanos wall_time) {
  for (;;) {
    const int result =
        wall_clock->set_timer(fd(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, expiry_at(wall_time));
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
  checked(wall_clock->set_timer(fd(), 0, {}), "timerfd_settime");
  state_ = State::off;
  stepped_ = false;
}

bool WallAlarm::ringing() const noexcept {
  pollfd alarm{.fd = fd(), .events = POLLIN, .revents = 0};
  return ::poll(&alarm, 1, 0) > 0;
}

bool WallAlarm::acknowledge() {
  if (state_ == State::off) return false;
  const int result = wall_clock->read_timer(fd());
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
