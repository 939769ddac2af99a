// What select, poll and epoll share: a relative timeout on the monotonic clock, and an eventfd interrupter.
#pragma once

#include <atomic>

#include "os/linux/kernel_clock.hpp"
#include "os/linux/timer_slack.hpp"
#include "wake/backend.hpp"
#include "wake/linux/event_fd.hpp"
#include "wake/linux/timerfd_alarm.hpp"

namespace horolog::wake {

class Multiplexer : public Backend {
 public:
  void wait_until(Nanos deadline) final {
    os::checked_despite_signals(call_, [&] {
      const Nanos left = deadline == never ? never : time_until(deadline, os::read_clock(ClockId::monotonic));
      const os::NoTimerSlack precise(left);
      return wait_for(left);
    });
    interrupter_.consume();
  }

  void interrupt() noexcept final { interrupter_.signal(); }

  WallAlarm* open_wall_alarm() final {
    alarm_.open();
    watch(alarm_.fd());
    return &alarm_;
  }

  void disown() noexcept override {
    watched_ = -1;
    alarm_.close();
    interrupter_.close();
  }

  void open() override { interrupter_.open(); }

  // Makes one and tries its call, which a sandbox may refuse.
  template <class Concrete>
  static std::unique_ptr<Backend> make() {
    std::unique_ptr<Backend> backend = std::make_unique<Concrete>();
    backend->open();
    backend->wait_until(long_ago);
    return backend;
  }

 protected:
  explicit Multiplexer(const char* call) noexcept : call_(call) {}

  // The system call, for a span that is not negative and may be `never`. Returns what that returns.
  virtual long wait_for(Nanos span) = 0;

  // Makes waits end while this descriptor is readable.
  virtual void watch(int descriptor) {
    watched_ = descriptor;
    interrupt();  // a wait that is under way does not know of it
  }

  [[nodiscard]] int interrupter() const noexcept { return interrupter_.get(); }
  [[nodiscard]] int watched() const noexcept { return watched_; }  // -1 for none

 private:
  const char* call_;
  EventFd interrupter_;
  TimerfdAlarm alarm_;
  std::atomic<int> watched_{-1};
};

}  // namespace horolog::wake
