// What select, poll and epoll share: a relative timeout on the monotonic clock, and an eventfd interrupter.
#pragma once

#include <atomic>

#include "wake/clock.hpp"
#include "wake/mechanisms/event_fd.hpp"
#include "wake/timer_slack.hpp"
#include "wake/waker.hpp"

namespace horolog::wake {

class Multiplexer : public Waker {
 public:
  void wait_until(Nanos deadline) final {
    checked_despite_signals(call_, [&] {
      const Nanos left = time_until(deadline, read_clock(ClockId::monotonic));
      const NoTimerSlack precise(left);
      return wait_for(deadline == never ? never : left);
    });
    interrupter_.consume();
  }

  void interrupt() noexcept final { interrupter_.signal(); }

  void reopen() override {
    watched_ = -1;
    interrupter_.open();
  }

  bool watch(int descriptor) override {
    watched_ = descriptor;
    interrupt();  // a wait that is under way does not know of it
    return true;
  }

  // Makes one and tries its call, which a sandbox may refuse.
  template <class Concrete>
  static std::unique_ptr<Waker> make() {
    std::unique_ptr<Waker> waker = std::make_unique<Concrete>();
    waker->reopen();
    waker->wait_until(long_ago);
    return waker;
  }

 protected:
  explicit Multiplexer(const char* call) noexcept : call_(call) {}

  // The system call, for a span that is not negative and may be `never`. Returns what that returns.
  virtual long wait_for(Nanos span) = 0;

  [[nodiscard]] int interrupter() const noexcept { return interrupter_.get(); }
  [[nodiscard]] int watched() const noexcept { return watched_; }  // -1 for none

 private:
  const char* call_;
  EventFd interrupter_;
  std::atomic<int> watched_{-1};
};

}  // namespace horolog::wake
