// An io_uring poll of the interrupter, linked to a timeout request. Both complete within each wait: a request
// left in flight would die with its thread, and its completion would interrupt that thread's other calls.

#include "os/posix/checked.hpp"
#include "wake/linux/factories.hpp"

#ifdef HOROLOG_HAS_LIBURING

#include <liburing.h>
#include <poll.h>

#include "os/linux/kernel_clock.hpp"
#include "wake/linux/event_fd.hpp"

namespace horolog::wake {
namespace {

// liburing returns a negated error number.
void check_uring(int result, const char* call) {
  if (result < 0) os::throw_system_error(-result, call);
}

class IoUringBackend final : public Backend {
 public:
  explicit IoUringBackend(ClockId clock) noexcept : clock_(clock) {}
  ~IoUringBackend() override { close_ring(); }

  void wait_until(Nanos deadline) override {
    if (!ring_is_open_) open_ring();
    try {
      submit(deadline);
      for (unsigned count = 0; count < requests_per_wait; ++count) take_completion();
    } catch (...) {
      close_ring();  // which cancels whatever is in flight
      throw;
    }
    interrupter_.consume();
  }

  void interrupt() noexcept override { interrupter_.signal(); }

  void disown() noexcept override {
    close_ring();
    interrupter_.close();
  }

  void open() override { interrupter_.open(); }  // the next wait makes the ring

 private:
  static constexpr unsigned requests_per_wait = 2;

  void open_ring() {
    check_uring(::io_uring_queue_init(requests_per_wait, &ring_, 0), "io_uring_setup");
    ring_is_open_ = true;
  }

  void close_ring() noexcept {
    if (std::exchange(ring_is_open_, false)) ::io_uring_queue_exit(&ring_);
  }

  // The timeout is relative because before Linux 7.1 an absolute one ignores time namespaces.
  void submit(Nanos deadline) {
    io_uring_sqe* const poll = ::io_uring_get_sqe(&ring_);
    ::io_uring_prep_poll_add(poll, interrupter_.get(), POLLIN);
    ::io_uring_sqe_set_flags(poll, IOSQE_IO_LINK);
    const timespec left = os::to_timespec(time_until(deadline, os::read_clock(clock_)));
    __kernel_timespec timeout{.tv_sec = left.tv_sec, .tv_nsec = left.tv_nsec};
    ::io_uring_prep_link_timeout(::io_uring_get_sqe(&ring_), &timeout,
                                 clock_ == ClockId::boottime ? IORING_TIMEOUT_BOOTTIME : 0);
    const int submitted = ::io_uring_submit_and_wait(&ring_, requests_per_wait);
    check_uring(submitted, "io_uring_enter");
    if (submitted != requests_per_wait) os::throw_system_error(EAGAIN, "io_uring_enter");
  }

  void take_completion() {
    io_uring_cqe* completion = nullptr;
    int waited = -EINTR;
    while (waited == -EINTR) waited = ::io_uring_wait_cqe(&ring_, &completion);
    check_uring(waited, "io_uring_enter");
    const int result = completion->res;
    ::io_uring_cqe_seen(&ring_, completion);
    // One of the pair ends the other, and the two may race.
    const bool expected =
        result == -ETIME || result == -ECANCELED || result == -ENOENT || result == -EALREADY;
    if (!expected) check_uring(result, "io_uring timeout");
  }

  ClockId clock_;
  EventFd interrupter_;
  io_uring ring_{};
  bool ring_is_open_ = false;
};

}  // namespace

std::unique_ptr<Backend> make_io_uring_backend(ClockId clock) {
  auto backend = std::make_unique<IoUringBackend>(clock);
  backend->open();
  backend->wait_until(long_ago);  // an old kernel has rings, but not these requests
  return backend;
}

}  // namespace horolog::wake

#else

std::unique_ptr<horolog::wake::Backend> horolog::wake::make_io_uring_backend(ClockId /*clock*/) {
  os::throw_system_error(ENOTSUP, "Wake::io_uring needs a build with liburing 2.1 or later");
}

#endif
