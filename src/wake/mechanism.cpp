#include <horolog/wake/mechanism.hpp>

#include <horolog/time/misuse.hpp>

#include "wake/error.hpp"
#include "wake/mechanisms/mechanisms.hpp"

namespace horolog {
namespace {

using Factory = std::unique_ptr<wake::Waker> (*)(ClockId);

struct Mechanism {
  const char* name;
  Factory make;
  bool serves_boottime;
  bool serves_process_cpu;
};

// As a sandbox or an old kernel refuses a call. A lack of descriptors or memory is for the caller to hear of.
bool is_refusal(const std::system_error& error) noexcept {
  const int code = error.code().value();
  return code == EPERM || code == EACCES || code == ENOSYS;
}

// If all are refused, the error is that of the first choice.
template <class... Others>
std::unique_ptr<wake::Waker> first_allowed(ClockId clock, Factory choice, Others... others) {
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

std::unique_ptr<wake::Waker> make_automatic_waker(ClockId clock) {
  using namespace wake;
  switch (clock) {
    case ClockId::boottime: return first_allowed(clock, make_timerfd_waker, make_io_uring_waker);
    case ClockId::process_cpu: return make_posix_signal_waker(clock);
    case ClockId::monotonic: break;
  }
  return first_allowed(clock, make_timerfd_waker, make_poll_waker, make_futex_waker);
}

Mechanism describe(Wake wake) noexcept {
  switch (wake) {
    case Wake::automatic: return {"automatic", make_automatic_waker, true, true};
    case Wake::timerfd: return {"timerfd", wake::make_timerfd_waker, true, false};
    case Wake::epoll: return {"epoll", wake::make_epoll_waker, false, false};
    case Wake::poll: return {"poll", wake::make_poll_waker, false, false};
    case Wake::select: return {"select", wake::make_select_waker, false, false};
    case Wake::futex: return {"futex", wake::make_futex_waker, false, false};
    case Wake::io_uring: return {"io_uring", wake::make_io_uring_waker, true, false};
    case Wake::posix_signal: return {"posix_signal", wake::make_posix_signal_waker, true, true};
    case Wake::posix_thread: return {"posix_thread", wake::make_posix_thread_waker, true, true};
    case Wake::itimer: return {"itimer", wake::make_itimer_waker, false, true};
  }
  return {"unknown", nullptr, false, false};
}

}  // namespace

std::unique_ptr<wake::Waker> wake::make_waker(Wake wake, ClockId clock) {
  const Mechanism mechanism = describe(wake);
  if (mechanism.make == nullptr) detail::throw_invalid_argument("the value is not a Wake mechanism");
  const bool served = clock == ClockId::monotonic ||
                      (clock == ClockId::boottime && mechanism.serves_boottime) ||
                      (clock == ClockId::process_cpu && mechanism.serves_process_cpu);
  if (!served) {
    throw_system_error(ENOTSUP,
                       std::string("Wake::") + mechanism.name + " cannot follow ClockId::" + name_of(clock));
  }
  return mechanism.make(clock);
}

bool available(Wake wake, ClockId clock) noexcept {
  try {
    return wake::make_waker(wake, clock) != nullptr;
  } catch (const std::exception&) {
    return false;
  }
}

const char* name_of(Wake wake) noexcept { return describe(wake).name; }

const char* name_of(ClockId clock) noexcept {
  switch (clock) {
    case ClockId::monotonic: return "monotonic";
    case ClockId::boottime: return "boottime";
    case ClockId::process_cpu: return "process_cpu";
  }
  return "unknown";
}

}  // namespace horolog
