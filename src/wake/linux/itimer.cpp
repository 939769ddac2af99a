// setitimer, with SIGALRM (or SIGPROF, for CPU time). The signal goes to any thread that does not block it,
// so a handler passes it on to the one that waits.

#include <sys/time.h>

#include <algorithm>
#include <atomic>

#include "os/lazy.hpp"
#include "os/linux/kernel_clock.hpp"
#include "os/linux/sanitizer.hpp"
#include "os/posix/signal_mask.hpp"
#include "wake/linux/doorbell.hpp"
#include "wake/linux/factories.hpp"

namespace horolog::wake {
namespace {

constinit std::atomic<bool> in_use{false};

// A handler may still be running when its backend has gone, so the doorbell stays. It is made by the first
// backend, before that installs the handler.
constinit os::Lazy<Doorbell> only_doorbell;

void pass_on(int /*signal*/) noexcept {
  const int saved = errno;
  only_doorbell.if_made()->ring();
  errno = saved;
}

[[noreturn]] void throw_busy() {
  os::throw_system_error(EBUSY, "a process has one itimer, and it is in use");
}

struct SoleUse {
  SoleUse() {
    if (in_use.exchange(true)) throw_busy();
  }
  SoleUse(const SoleUse&) = delete;
  SoleUse& operator=(const SoleUse&) = delete;
  ~SoleUse() { in_use = false; }
};

class ItimerBackend final : public Backend {
 public:
  explicit ItimerBackend(ClockId clock) : clock_(clock) {
    itimerval current{};
    os::checked(::getitimer(which(), &current), "getitimer");
    sigset_t pending;
    ::sigpending(&pending);
    // In use by alarm() or a profiler, or the program has yet to take the signal of its last use.
    if (timerisset(&current.it_value) || sigismember(&pending, signal()) == 1) throw_busy();
    os::checked(set({}), "setitimer");
    os::checked(handle_with(pass_on, &programs_action_), "sigaction");
  }

  ~ItimerBackend() override {
    set({});
    handle_with(SIG_IGN, nullptr);  // discards a signal that is still pending
    ::sigaction(signal(), &programs_action_, nullptr);
  }

  void wait_until(Nanos deadline) override {
    // Every other thread may block it.
    const os::ScopedSignalMask deliverable(SIG_UNBLOCK, os::only_signal(signal()));
    if (deadline != never) {
      // Rounded up to a microsecond, and never zero, which would disarm. On 32 bits it ends at 68 years.
      const Nanos left = std::clamp<Nanos>(time_until(deadline, os::read_clock(clock_)), 1,
                                           INT32_MAX * os::nanos_per_second - 999);
      const timespec span = os::to_timespec(left + 999);
      os::checked(set({.it_interval = {}, .it_value = {span.tv_sec, span.tv_nsec / 1000}}), "setitimer");
    }
    await_signal(deadline);
    set({});  // so that no signal interrupts a callback, or outlives an exec
  }

  void interrupt() noexcept override { doorbell_.ring(); }

 private:
  // ThreadSanitizer holds back a handler until its thread next enters instrumented code, which a thread that
  // is blocked on a futex may never do. So there, and only there, the clock is checked as well.
  void await_signal(Nanos deadline) {
    if (!os::under_thread_sanitizer()) return doorbell_.wait();
    constexpr Nanos patience = 10'000'000;
    while (!doorbell_.wait_for(patience) && os::read_clock(clock_) < deadline) {
    }
  }

  [[nodiscard]] int which() const noexcept {
    return clock_ == ClockId::process_cpu ? ITIMER_PROF : ITIMER_REAL;
  }
  [[nodiscard]] int signal() const noexcept { return clock_ == ClockId::process_cpu ? SIGPROF : SIGALRM; }

  int set(const itimerval& setting) const noexcept { return ::setitimer(which(), &setting, nullptr); }

  int handle_with(void (*handler)(int), struct sigaction* before) const noexcept {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    return ::sigaction(signal(), &action, before);
  }

  SoleUse sole_use_;
  Doorbell& doorbell_ = only_doorbell.get(std::make_unique<Doorbell>);
  ClockId clock_;
  struct sigaction programs_action_{};
};

}  // namespace

std::unique_ptr<Backend> make_itimer_backend(ClockId clock) { return std::make_unique<ItimerBackend>(clock); }

}  // namespace horolog::wake
