// A POSIX timer that sends a real-time signal to the waiting thread, which takes it with sigwaitinfo.
// The timers are armed only while that thread blocks the signal, so no handler is needed and none can stray.

#include <unistd.h>

#include <atomic>
#include <memory>

#include "os/parking.hpp"
#include "os/posix/signal_mask.hpp"
#include "wake/linux/factories.hpp"
#include "wake/linux/posix_timer.hpp"

#ifndef sigev_notify_thread_id  // glibc 2.36 lacks the name that sigevent(7) gives
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace horolog::wake {
namespace {

// Programs take real-time signals from either end of the range, so the search begins in the middle. A signal
// that has no handler but is blocked may be bound for a signalfd, and is the second choice. The library's own
// threads block them all, so later searches begin with the last one's result.
int unused_signal() {
  const int count = SIGRTMAX - SIGRTMIN - 1;  // not the last two, which qemu-user lacks
  static constinit std::atomic<int> last_choice{0};
  const int last = last_choice.load();
  const int first = last == 0 ? count / 2 : last - SIGRTMIN;
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (const int accept_blocked : {0, 1}) {
    for (int step = 0; step < count; ++step) {
      const int number = SIGRTMIN + (first + step) % count;
      struct sigaction action{};
      os::checked(::sigaction(number, nullptr, &action), "sigaction");
      if (action.sa_handler == SIG_DFL && sigismember(&blocked, number) <= accept_blocked) {
        return last_choice = number;
      }
    }
  }
  os::throw_system_error(EBUSY, "every real-time signal is in use");
}

// A timer stays aimed at a thread that has ended, so unlike the system's ids these numbers are never reused.
std::uint64_t serial_of_this_thread() noexcept {
  static constinit std::atomic<std::uint64_t> next{1};
  static constinit thread_local std::uint64_t serial = 0;
  if (serial == 0) serial = next.fetch_add(1, std::memory_order_relaxed);
  return serial;
}

class PosixSignalBackend final : public Backend {
 public:
  explicit PosixSignalBackend(ClockId clock) : clock_(clock) { aim_at_this_thread(); }

  void wait_until(Nanos deadline) override {
    if (target_ != serial_of_this_thread()) aim_at_this_thread();
    const Wait wait(*this);
    if (wait.interrupted_already) return;
    alarm_.set(os::expiry_at(clock_, deadline));
    os::checked_despite_signals("sigwaitinfo", [&] { return ::sigwaitinfo(&signals_, nullptr); });
  }

  // This uses a second timer, whose signal is reserved in advance: pthread_kill can fail at
  // RLIMIT_SIGPENDING.
  void interrupt() noexcept override {
    if (state_.fetch_or(interrupted) != waiting) return;
    interrupter_.try_set(os::one_shot(0));
    state_.fetch_or(sent);
    os::wake_one(&state_);
  }

  void disown() noexcept override {
    alarm_.forget();
    interrupter_.forget();
    target_ = 0;
    state_.fetch_and(interrupted);
  }

 private:
  // The flags of state_. Whoever first interrupts a wait sets the second timer, and then says `sent`.
  enum Flag : std::uint32_t { waiting = 1, interrupted = 2, sent = 4 };

  // The span in which the signal may be sent.
  struct Wait {
    explicit Wait(PosixSignalBackend& owner) noexcept
        : backend(owner), mask(SIG_BLOCK, owner.signals_), interrupted_already(owner.begin_waiting()) {}
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

    ~Wait() {
      if (!interrupted_already) backend.end_waiting();
    }

    PosixSignalBackend& backend;
    os::ScopedSignalMask mask;
    bool interrupted_already;
  };

  // Returns whether an interrupt came first, and takes it.
  bool begin_waiting() noexcept {
    std::uint32_t idle = 0;
    if (state_.compare_exchange_strong(idle, waiting)) return false;
    state_.exchange(0);
    return true;
  }

  // The signal would end the process once it is unblocked, so none may be pending or still to come.
  void end_waiting() noexcept {
    std::uint32_t undisturbed = waiting;
    if (!state_.compare_exchange_strong(undisturbed, 0)) {
      while ((state_.load() & sent) == 0) os::wait_on(state_, waiting | interrupted);
      interrupter_.disarm();
      state_.exchange(0);
    }
    alarm_.disarm();
    const timespec at_once{};
    while (::sigtimedwait(&signals_, nullptr, &at_once) > 0 || errno == EINTR) {
    }
  }

  void aim_at_this_thread() {
    sigevent notification{};
    notification.sigev_notify = SIGEV_THREAD_ID;
    notification.sigev_signo = signal_;
    notification.sigev_notify_thread_id = ::gettid();
    target_ = 0;
    alarm_.open(clock_, notification);
    interrupter_.open(ClockId::monotonic, notification);
    target_ = serial_of_this_thread();
  }

  ClockId clock_;
  int signal_ = unused_signal();
  sigset_t signals_ = os::only_signal(signal_);
  std::uint64_t target_ = 0;
  PosixTimer alarm_;
  PosixTimer interrupter_;
  os::Word state_{0};
};

}  // namespace

std::unique_ptr<Backend> make_posix_signal_backend(ClockId clock) {
  auto backend = std::make_unique<PosixSignalBackend>(clock);
  backend->wait_until(long_ago);  // a sandbox may refuse any of its calls
  return backend;
}

void park_on_clock(Parker& parker, ClockId clock, Nanos deadline) {
  if (os::read_clock(clock) >= deadline) return;
  PosixSignalBackend backend(clock);
  while (!parker.unparked() && os::read_clock(clock) < deadline) backend.park(parker, deadline);
}

}  // namespace horolog::wake
