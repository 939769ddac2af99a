// Which backend serves each Wake and each clock on Linux.

#include <horolog/detail/misuse.hpp>

#include "os/error.hpp"
#include "wake/linux/factories.hpp"

namespace horolog::wake {
namespace {

using Factory = std::unique_ptr<Backend> (*)(ClockId);

struct Mechanism {
  Factory make;
  bool serves_boottime;
  bool serves_process_cpu;
};

// Whether a sandbox or an old kernel has refused a call. A lack of descriptors or memory is no reason to try
// another mechanism.
bool is_refusal(const std::system_error& error) noexcept {
  const int code = error.code().value();
  return code == EPERM || code == EACCES || code == ENOSYS;
}

// If all are refused, the error is that of the first choice.
template <class... Others>
std::unique_ptr<Backend> first_allowed(ClockId clock, Factory choice, Others... others) {
  try {
    return choice(clock);
  } catch (const std::system_error& error) {
    if constexpr (sizeof...(others) != 0) {
      try {
        if (is_refusal(error)) return first_allowed(clock, others...);
      } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the first error follows
      }
    }
    throw;
  }
}

std::unique_ptr<Backend> make_automatic_backend(ClockId clock) {
  switch (clock) {
    case ClockId::boottime: return first_allowed(clock, make_timerfd_backend, make_io_uring_backend);
    case ClockId::process_cpu: return make_posix_signal_backend(clock);
    case ClockId::monotonic: break;
  }
  return first_allowed(clock, make_timerfd_backend, make_poll_backend, make_parking_backend);
}

Mechanism describe(Wake wake) {
  switch (wake) {
    case Wake::automatic: return {make_automatic_backend, true, true};
    case Wake::timerfd: return {make_timerfd_backend, true, false};
    case Wake::epoll: return {make_epoll_backend, false, false};
    case Wake::poll: return {make_poll_backend, false, false};
    case Wake::select: return {make_select_backend, false, false};
    case Wake::futex: return {make_parking_backend, false, false};
    case Wake::io_uring: return {make_io_uring_backend, true, false};
    case Wake::posix_signal: return {make_posix_signal_backend, true, true};
    case Wake::posix_thread: return {make_posix_thread_backend, true, true};
    case Wake::itimer: return {make_itimer_backend, false, true};
    case Wake::waitable_timer: os::throw_system_error(ENOTSUP, "this system has no Wake::waitable_timer");
  }
  detail::throw_invalid_argument("the value is not a Wake mechanism");
}

}  // namespace

std::unique_ptr<Backend> make_backend(Wake wake, ClockId clock) {
  const Mechanism mechanism = describe(wake);
  const bool served = clock == ClockId::monotonic ||
                      (clock == ClockId::boottime && mechanism.serves_boottime) ||
                      (clock == ClockId::process_cpu && mechanism.serves_process_cpu);
  if (!served) {
    os::throw_system_error(
        ENOTSUP, std::string("Wake::") + name_of(wake) + " cannot follow ClockId::" + name_of(clock));
  }
  return mechanism.make(clock);
}

}  // namespace horolog::wake
