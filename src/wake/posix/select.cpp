// The timeout of pselect, and a pipe that a signal handler can write to. It takes nothing that macOS lacks.

#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "os/posix/checked.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/longest_wait.hpp"
#include "wake/portable/native_backend.hpp"
#include "wake/portable/silent_alarm.hpp"

namespace horolog::wake {
namespace {

class PipeBackend : public Backend {
 public:
  void wait_until(Nanos deadline) override {
    os::checked_despite_signals("pselect", [&] {
      const Nanos left = time_until(deadline, os::read_clock(ClockId::monotonic));
      return wait_for(deadline == never ? never : earlier_of(left, os::longest_wait));
    });
    // The flag stays set until the byte has been read, or a byte still on its way would never be.
    char byte = 0;
    if (is_signalled_.load() && ::read(reader_.get(), &byte, 1) == 1) is_signalled_.exchange(false);
  }

  void interrupt() noexcept override {
    if (!is_signalled_.exchange(true)) signal();
  }

  void disown() noexcept override {
    is_signalled_.store(true);  // so that interrupt() leaves the pipe alone
    reader_.reset();
    writer_.reset();
  }

  // It opens signalled, on behalf of any interrupt that came while it was closed.
  void open() override {
    std::array<int, 2> ends{};
    os::checked(::pipe(ends.data()), "pipe");
    reader_.reset(ends[0]);
    writer_.reset(ends[1]);
    for (const int end : ends) {
      os::checked(::fcntl(end, F_SETFD, FD_CLOEXEC), "fcntl");
      os::checked(::fcntl(end, F_SETFL, O_NONBLOCK), "fcntl");
    }
    signal();
  }

 private:
  // The pipe never holds more than this one byte, so the write cannot fail.
  void signal() const noexcept { [[maybe_unused]] const ssize_t written = ::write(writer_.get(), "", 1); }

  // select cannot take a high descriptor, and poll counts in milliseconds.
  [[nodiscard]] int wait_for(Nanos span) const noexcept {
    if (reader_.get() >= FD_SETSIZE) {
      pollfd member{.fd = reader_.get(), .events = POLLIN, .revents = 0};
      return ::poll(&member, 1, span == never ? -1 : ceil_milliseconds(span));
    }
    fd_set members;
    FD_ZERO(&members);
    FD_SET(reader_.get(), &members);
    const timespec timeout = os::to_timespec(span);
    return ::pselect(reader_.get() + 1, &members, nullptr, nullptr, span == never ? nullptr : &timeout,
                     nullptr);
  }

  os::Descriptor reader_;
  os::Descriptor writer_;
  std::atomic<bool> is_signalled_{true};
};

}  // namespace

std::unique_ptr<Backend> make_native_backend() {
  std::unique_ptr<Backend> backend = std::make_unique<WithSilentAlarm<PipeBackend>>();
  backend->open();
  backend->wait_until(never);  // it takes the first signal
  return backend;
}

}  // namespace horolog::wake
