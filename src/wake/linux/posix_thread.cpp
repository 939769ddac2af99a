// A POSIX timer with SIGEV_THREAD: the C library starts a thread for each expiry, which rings a doorbell.

#include <atomic>
#include <mutex>

#include <horolog/detail/mutex.hpp>

#include "os/linux/sanitizer.hpp"
#include "wake/linux/doorbell.hpp"
#include "wake/linux/factories.hpp"
#include "wake/linux/posix_timer.hpp"

namespace horolog::wake {
namespace {

// timer_delete does not wait for a notification thread, so doorbells are lent out and never freed.
struct LentDoorbell : Doorbell {
  std::atomic<bool> lent{true};
  LentDoorbell* next = nullptr;
};

constinit std::atomic<LentDoorbell*> all_doorbells{nullptr};  // only ever grows, so it needs no lock

struct GiveBack {
  void operator()(LentDoorbell* doorbell) const noexcept { doorbell->lent = false; }
};

LentDoorbell* borrow_doorbell() {
  for (LentDoorbell* doorbell = all_doorbells; doorbell != nullptr; doorbell = doorbell->next) {
    if (!doorbell->lent.exchange(true)) return doorbell;
  }
  auto* const doorbell = new LentDoorbell;
  while (!all_doorbells.compare_exchange_weak(doorbell->next, doorbell)) {
  }
  return doorbell;
}

class PosixThreadBackend final : public Backend {
 public:
  explicit PosixThreadBackend(ClockId clock) : clock_(clock) { open_timer(); }

  void wait_until(Nanos deadline) override {
    arm(deadline);
    doorbell_->wait();
    const std::lock_guard guard(mutex_);
    timer_.disarm();
  }

  void interrupt() noexcept override { doorbell_->ring(); }

  // glibc starts each notification thread under a lock that it does not reset in a child, where the next
  // timer_create would then hang. Deleting the timer waits for that lock, and leaves no expiry to need it.
  void before_fork() noexcept override {
    mutex_.lock();
    timer_.close();
  }

  void after_fork() noexcept override {
    mutex_.unlock();
    doorbell_->ring();  // a wait that is under way has lost its timer
  }

 private:
  void arm(Nanos deadline) {
    // The C library drops an expiry for which it cannot start a thread, so the timer repeats until heard.
    constexpr Nanos retry_period = 50'000'000;
    itimerspec setting = os::expiry_at(clock_, deadline);
    setting.it_interval = os::to_timespec(retry_period);
    const std::lock_guard guard(mutex_);
    if (!timer_.is_open()) open_timer();
    timer_.set(setting);
  }

  void open_timer() {
    sigevent notification{};
    notification.sigev_notify = SIGEV_THREAD;
    notification.sigev_notify_function = [](sigval value) {
      static_cast<LentDoorbell*>(value.sival_ptr)->ring();
    };
    notification.sigev_value.sival_ptr = doorbell_.get();
    timer_.open(clock_, notification);
  }

  ClockId clock_;
  std::unique_ptr<LentDoorbell, GiveBack> doorbell_{borrow_doorbell()};
  detail::Mutex mutex_;
  PosixTimer timer_;  // guarded by mutex_
};

}  // namespace

std::unique_ptr<Backend> make_posix_thread_backend(ClockId clock) {
  if (os::under_thread_sanitizer())
    os::throw_system_error(ENOTSUP, "SIGEV_THREAD crashes under ThreadSanitizer");
  return std::make_unique<PosixThreadBackend>(clock);
}

}  // namespace horolog::wake
