// setitimer, with SIGALRM (or SIGPROF, for CPU time). The signal goes to any thread that does not block it,
// so a handler passes it on to the one that waits.

#include <sys/time.h>

#include <atomic>

#include "wake/clock.hpp"
#include "wake/mechanisms/doorbell.hpp"
#include "wake/mechanisms/mechanisms.hpp"
#include "wake/sanitizer.hpp"
#include "wake/signal_mask.hpp"

namespace horolog::wake {
namespace {

constinit std::atomic<bool> in_use{false};

// The waker makes the first call, so the handler finds it constructed.
Doorbell& doorbell() noexcept {
  static Doorbell only;
  return only;
}

void pass_on(int /*signal*/) noexcept {
  const int saved = errno;
  doorbell().ring();
  errno = saved;
}

[[noreturn]] void throw_busy() { throw_system_error(EBUSY, "a process has one itimer, and it is in use"); }

struct SoleUse {
  SoleUse() {
    if (in_use.exchange(true)) throw_busy();
  }
  SoleUse(const SoleUse&) = delete;
  SoleUse& operator=(const SoleUse&) = delete;
  ~SoleUse() { in_use = false; }
};

class ItimerWaker final : public Waker {
 public:
  explicit ItimerWaker(ClockId clock) : clock_(clock) {
    itimerval current{};
    checked(::getitimer(which(), &current), "getitimer");
    sigset_t pending;
    ::sigpending(&pending);
    // In use by alarm() or a profiler, or the program has yet to take the signal of its last use.
    if (timerisset(&current.it_value) || sigismember(&pending, signal()) == 1) throw_busy();
    checked(set({}), "setitimer");
    checked(handle_with(pass_on, &programs_action_), "sigaction");
  }

  ~ItimerWaker() override {
    set({});
    handle_with(SIG_IGN, nullptr);  // discards a signal that is still pending
    ::sigaction(signal(), &programs_action_, nullptr);
  }

  void wait_until(Nanos deadline) override {
    // Every other thread may block it.
    const ScopedSignalMask deliverable(SIG_UNBLOCK, only_signal(signal()));
    if (deadline != never) {
      // Rounded up to a microsecond, and never zero, which would disarm.
      const Nanos left = later_of(time_until(deadline, read_clock(clock_)), 1);
      const timespec span = to_timespec(saturating_add(left, 999));
      checked(set({.it_interval = {}, .it_value = {span.tv_sec, span.tv_nsec / 1000}}), "setitimer");
    }
    await_signal(deadline);
    set({});  // so that no signal interrupts a callback, or outlives an exec
  }

  void interrupt() noexcept override { doorbell_.ring(); }

  // A child has the handler, and an itimer of its own.
  void reopen() override {}

 private:
  // ThreadSanitizer holds back a handler until its thread next enters instrumented code, which a thread that
  // is blocked on a futex may never do. So there, and only there, the clock is checked as well.
  void await_signal(Nanos deadline) {
    if (!under_thread_sanitizer()) return doorbell_.wait();
    constexpr Nanos patience = 10'000'000;
    while (!doorbell_.wait_for(patience) && read_clock(clock_) < deadline) {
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
  Doorbell& doorbell_ = doorbell();
  ClockId clock_;
  struct sigaction programs_action_{};
};

}  // namespace

std::unique_ptr<Waker> make_itimer_waker(ClockId clock) { return std::make_unique<ItimerWaker>(clock); }

}  // namespace horolog::wake
