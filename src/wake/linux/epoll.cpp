// The timeout of epoll_pwait2, which counts nanoseconds. Kernels before 5.11 and older container profiles
// refuse that call; there it is the timeout of epoll_wait, rounded up to a millisecond.

#include <sys/syscall.h>

#include "os/linux/kernel_timespec.hpp"
#include "wake/linux/epoll_set.hpp"
#include "wake/linux/factories.hpp"
#include "wake/linux/multiplexer.hpp"

// Headers before Linux 5.11 lack the number, which is the same on every supported architecture.
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

namespace horolog::wake {
namespace {

class EpollBackend final : public Multiplexer {
 public:
  EpollBackend() noexcept : Multiplexer("epoll_wait") {}

  void disown() noexcept override {
    Multiplexer::disown();
    set_.close();
  }

  void open() override {
    Multiplexer::open();
    set_.open();
    set_.add(interrupter());
  }

 private:
  void watch(int descriptor) override { set_.add(descriptor); }

  long wait_for(Nanos span) override {
    epoll_event event{};
    if (has_pwait2_) {
      const os::KernelTimespec timeout(span);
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

std::unique_ptr<Backend> make_epoll_backend(ClockId /*clock*/) { return Multiplexer::make<EpollBackend>(); }

}  // namespace horolog::wake
