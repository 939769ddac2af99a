// A Loop's default: one reused timerfd in an epoll set. It is free of timer slack, and a host loop can poll
// it.

#include <sys/timerfd.h>

#include "os/linux/kernel_clock.hpp"
#include "wake/linux/epoll_set.hpp"
#include "wake/linux/event_fd.hpp"
#include "wake/linux/factories.hpp"
#include "wake/linux/timerfd_alarm.hpp"

namespace horolog::wake {
namespace {

class TimerfdBackend final : public Backend, public Pollable {
 public:
  explicit TimerfdBackend(ClockId clock) : clock_(clock) { open(); }

  void wait_until(Nanos deadline) override {
    arm(deadline);
    epoll_event event{};
    os::checked_despite_signals("epoll_wait", [&] { return ::epoll_wait(set_.get(), &event, 1, -1); });
    interrupter_.consume();
  }

  void interrupt() noexcept override { interrupter_.signal(); }

  void disown() noexcept override {
    timer_.reset();
    interrupter_.close();
    alarm_.close();
    if (!is_polled_) set_.close();
  }

  void open() override {
    set_.open();
    interrupter_.open();
    timer_.reset(
        os::checked(::timerfd_create(os::kernel_id(clock_), TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"));
    set_.add(interrupter_.get());
    set_.add(timer_.get());
    program(never);
  }

  WallAlarm* open_wall_alarm() override {
    alarm_.open();
    set_.add(alarm_.fd());
    return &alarm_;
  }

  [[nodiscard]] bool has_pollable() const noexcept override { return true; }

  Pollable* pollable() noexcept override {
    is_polled_ = true;
    return this;
  }

  [[nodiscard]] int fd() const noexcept override { return set_.get(); }
  void acknowledge() noexcept override { interrupter_.consume(); }

  // Programming a near deadline costs microseconds, so a later one waits for the earlier to expire.
  void arm(Nanos deadline) override {
    if (deadline < armed_ || (armed_ != never && armed_ <= os::read_clock(clock_))) program(deadline);
  }

 private:
  // This also clears the timer's readiness, so it is never read.
  void program(Nanos deadline) {
    const itimerspec setting = os::expiry_at(clock_, deadline);
    os::checked(::timerfd_settime(timer_.get(), 0, &setting, nullptr), "timerfd_settime");
    armed_ = deadline;
  }

  ClockId clock_;
  Nanos armed_ = never;
  EpollSet set_;
  EventFd interrupter_;
  os::Descriptor timer_;
  TimerfdAlarm alarm_;
  bool is_polled_ = false;  // the program knows the number of set_, which a child must therefore keep
};

}  // namespace

std::unique_ptr<Backend> make_timerfd_backend(ClockId clock) {
  auto backend = std::make_unique<TimerfdBackend>(clock);
  backend->wait_until(never);  // it returns at once, but shows whether a sandbox refuses the wait alone
  return backend;
}

}  // namespace horolog::wake
