// One factory per mechanism. make_backend() has checked that the mechanism serves the clock.
#pragma once

#include "wake/parking_backend.hpp"

namespace horolog::wake {

std::unique_ptr<Backend> make_timerfd_backend(ClockId clock);
std::unique_ptr<Backend> make_epoll_backend(ClockId clock);
std::unique_ptr<Backend> make_poll_backend(ClockId clock);
std::unique_ptr<Backend> make_select_backend(ClockId clock);
std::unique_ptr<Backend> make_io_uring_backend(ClockId clock);
std::unique_ptr<Backend> make_posix_signal_backend(ClockId clock);
std::unique_ptr<Backend> make_posix_thread_backend(ClockId clock);
std::unique_ptr<Backend> make_itimer_backend(ClockId clock);

inline std::unique_ptr<Backend> make_parking_backend(ClockId /*clock*/) {
  return std::make_unique<ParkingBackend>();
}

}  // namespace horolog::wake
