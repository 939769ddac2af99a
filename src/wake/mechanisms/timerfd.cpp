// The default: one reused timerfd in an epoll set. It is free of timer slack, and a host loop can poll it.

#include <sys/timerfd.h>

#include "wake/clock.hpp"
#include "wake/mechanisms/epoll_set.hpp"
#include "wake/mechanisms/event_fd.hpp"
#include "wake/mechanisms/mechanisms.hpp"

namespace horolog::wake {
namespace {

class TimerfdWaker final : public Waker, public Pollable {
 public:
  explicit TimerfdWaker(ClockId clock) : clock_(clock) { reopen(); }

  void wait_until(Nanos deadline) override {
    arm(deadline);
    epoll_event event{};
    checked_despite_signals("epoll_wait", [&] { return ::epoll_wait(set_.get(), &event, 1, -1); });
    interrupter_.consume();
  }

  void interrupt() noexcept override { interrupter_.signal(); }

  void reopen() override {
    // Closing first leaves room for the new descriptors in a process that is at its limit.
    timer_.reset();
    interrupter_.close();
    set_.open();
    interrupter_.open();
    timer_.reset(checked(::timerfd_create(kernel_id(clock_), TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"));
    set_.add(interrupter_.get());
    set_.add(timer_.get());
    program(armed_);
  }

  bool watch(int descriptor) override {
    set_.add(descriptor);
    return true;
  }

  Pollable* pollable() noexcept override { return this; }
  [[nodiscard]] int fd() const noexcept override { return set_.get(); }
  void acknowledge() noexcept override { interrupter_.consume(); }

  // Programming a near deadline costs microseconds, so a later one waits for the earlier to expire.
  void arm(Nanos deadline) override {
    if (deadline < armed_ || (armed_ != never && armed_ <= read_clock(clock_))) program(deadline);
  }

 private:
  // This also clears the timer's readiness, so it is never read.
  void program(Nanos deadline) {
    const itimerspec setting = expiry_at(clock_, deadline);
    checked(::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
    armed_ = deadline;
  }

  ClockId clock_;
  Nanos armed_ = never;
  EpollSet set_;
  EventFd interrupter_;
  Descriptor timer_;
};

}  // namespace

std::unique_ptr<Waker> make_timerfd_waker(ClockId clock) {
  auto waker = std::make_unique<TimerfdWaker>(clock);
  waker->interrupt();
  waker->wait_until(never);  // a sandbox may refuse the wait alone
  return waker;
}

}  // namespace horolog::wake
