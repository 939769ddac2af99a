// One factory per mechanism. make_waker() has checked that the mechanism serves the clock.
#pragma once

#include "wake/waker.hpp"

namespace horolog::wake {

std::unique_ptr<Waker> make_timerfd_waker(ClockId clock);
std::unique_ptr<Waker> make_epoll_waker(ClockId clock);
std::unique_ptr<Waker> make_poll_waker(ClockId clock);
std::unique_ptr<Waker> make_select_waker(ClockId clock);
std::unique_ptr<Waker> make_futex_waker(ClockId clock);
std::unique_ptr<Waker> make_io_uring_waker(ClockId clock);
std::unique_ptr<Waker> make_posix_signal_waker(ClockId clock);
std::unique_ptr<Waker> make_posix_thread_waker(ClockId clock);
std::unique_ptr<Waker> make_itimer_waker(ClockId clock);

}  // namespace horolog::wake
