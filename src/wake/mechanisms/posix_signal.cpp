// A POSIX timer that sends a real-time signal to the waiting thread, which takes it with sigwaitinfo.
// The timers are armed only while that thread blocks the signal, so no handler is needed and none can stray.

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include <horolog/wake/lock.hpp>

#include "wake/mechanisms/mechanisms.hpp"
#include "wake/mechanisms/posix_timer.hpp"
#include "wake/signal_mask.hpp"
#include "wake/thread.hpp"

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
      checked(::sigaction(number, nullptr, &action), "sigaction");
      if (action.sa_handler == SIG_DFL && sigismember(&blocked, number) <= accept_blocked) {
        return last_choice = number;
      }
    }
  }
  throw_system_error(EBUSY, "every real-time signal is in use");
}

class PosixSignalWaker final : public Waker {
 public:
  explicit PosixSignalWaker(ClockId clock) : clock_(clock) { aim_at_this_thread(); }

  void wait_until(Nanos deadline) override {
    if (target_ != this_thread_id()) aim_at_this_thread();
    const Wait wait(*this);
    if (wait.interrupted_already) return;
    alarm_.set(expiry_at(clock_, deadline));
    checked_despite_signals("sigwaitinfo", [&] { return ::sigwaitinfo(&signals_, nullptr); });
  }

  // By a second timer, whose signal is reserved in advance: pthread_kill can fail at RLIMIT_SIGPENDING.
  void interrupt() noexcept override {
    const std::lock_guard guard(lock_);
    if (!std::exchange(interrupted_, true) && waiting_) interrupter_.try_set(expiry_at(0));
  }

  void reopen() override {
    alarm_.forget();
    interrupter_.forget();
    target_ = 0;
    waiting_ = false;
    std::construct_at(&lock_);  // the parent's waiting thread may have held it
  }

 private:
  // The span in which the signal may be sent.
  struct Wait {
    explicit Wait(PosixSignalWaker& owner) noexcept : waker(owner), mask(SIG_BLOCK, owner.signals_) {
      const std::lock_guard guard(waker.lock_);
      interrupted_already = waker.interrupted_;
      waker.waiting_ = true;
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

    ~Wait() {
      {
        const std::lock_guard guard(waker.lock_);
        waker.waiting_ = false;
        if (std::exchange(waker.interrupted_, false)) waker.interrupter_.disarm();
      }
      waker.alarm_.disarm();
      const timespec at_once{};
      while (::sigtimedwait(&waker.signals_, nullptr, &at_once) > 0 || errno == EINTR) {
      }
    }

    PosixSignalWaker& waker;
    ScopedSignalMask mask;
    bool interrupted_already;
  };

  void aim_at_this_thread() {
    sigevent notification{};
    notification.sigev_notify = SIGEV_THREAD_ID;
    notification.sigev_signo = signal_;
    notification._sigev_un._tid = ::gettid();  // glibc 2.36 lacks the name sigev_notify_thread_id
    target_ = 0;
    alarm_.open(clock_, notification);
    interrupter_.open(ClockId::monotonic, notification);
    target_ = this_thread_id();
  }

  ClockId clock_;
  int signal_ = unused_signal();
  sigset_t signals_ = only_signal(signal_);
  ThreadId target_ = 0;
  PosixTimer alarm_;
  PosixTimer interrupter_;

  Lock lock_;
  bool waiting_ = false;      // guarded by lock_
  bool interrupted_ = false;  // guarded by lock_
};

}  // namespace

std::unique_ptr<Waker> make_posix_signal_waker(ClockId clock) {
  auto waker = std::make_unique<PosixSignalWaker>(clock);
  waker->wait_until(long_ago);  // a sandbox may refuse any of its calls
  return waker;
}

}  // namespace horolog::wake
