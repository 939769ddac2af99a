// The timeout of epoll_pwait2, which counts nanoseconds. Kernels before 5.11 and older container profiles
// refuse that call; there it is the timeout of epoll_wait, rounded up to a millisecond.

#include <sys/syscall.h>

#include "wake/mechanisms/epoll_set.hpp"
#include "wake/mechanisms/mechanisms.hpp"
#include "wake/mechanisms/multiplexer.hpp"

// Headers before Linux 5.11 lack the number, which is the same on every supported architecture.
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

namespace horolog::wake {
namespace {

class EpollWaker final : public Multiplexer {
 public:
  EpollWaker() noexcept : Multiplexer("epoll_wait") {}

  void reopen() override {
    set_.close();  // keeping its number would take a spare descriptor
    Multiplexer::reopen();
    set_.open();
    set_.add(interrupter());
  }

  bool watch(int descriptor) override {
    set_.add(descriptor);
    return true;
  }

 private:
  long wait_for(Nanos span) override {
    epoll_event event{};
    if (has_pwait2_) {
      const timespec timeout = to_timespec(span);
      // glibc has a wrapper only from 2.35.
      const long result = ::syscall(SYS_epoll_pwait2, set_.get(), &event, 1,
                                    span == never ? nullptr : &timeout, nullptr, 0UL);
      if (result >= 0 || (errno != ENOSYS && errno != EPERM)) return result;
      has_pwait2_ = false;
    }
    return ::epoll_wait(set_.get(), &event, 1, span == never ? -1 : ceil_milliseconds(span));
  }

  EpollSet set_;
  bool has_pwait2_ = true;
};

}  // namespace

std::unique_ptr<Waker> make_epoll_waker(ClockId /*clock*/) { return Multiplexer::make<EpollWaker>(); }

}  // namespace horolog::wake
