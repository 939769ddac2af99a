#include <horolog/wake/mechanism.hpp>

#include <exception>

#include "wake/backend.hpp"

namespace horolog {

bool available(Wake wake, ClockId clock) noexcept {
  try {
    return wake::make_backend(wake, clock) != nullptr;
  } catch (const std::exception&) {
    return false;
  }
}

const char* name_of(Wake wake) noexcept {
  switch (wake) {
    case Wake::automatic: return "automatic";
    case Wake::timerfd: return "timerfd";
    case Wake::epoll: return "epoll";
    case Wake::poll: return "poll";
    case Wake::select: return "select";
    case Wake::futex: return "futex";
    case Wake::io_uring: return "io_uring";
    case Wake::posix_signal: return "posix_signal";
    case Wake::posix_thread: return "posix_thread";
    case Wake::itimer: return "itimer";
    case Wake::waitable_timer: return "waitable_timer";
  }
  return "unknown";
}

const char* name_of(ClockId clock) noexcept {
  switch (clock) {
    case ClockId::monotonic: return "monotonic";
    case ClockId::boottime: return "boottime";
    case ClockId::process_cpu: return "process_cpu";
  }
  return "unknown";
}

}  // namespace horolog
