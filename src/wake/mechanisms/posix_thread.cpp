// A POSIX timer with SIGEV_THREAD: the C library starts a thread for each expiry, which rings a doorbell.

#include "wake/mechanisms/doorbell.hpp"
#include "wake/mechanisms/mechanisms.hpp"
#include "wake/mechanisms/posix_timer.hpp"

// Defined only in a program that runs under ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_init();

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

class PosixThreadWaker final : public Waker {
 public:
  explicit PosixThreadWaker(ClockId clock) : clock_(clock) { open_timer(); }

  void wait_until(Nanos deadline) override {
    // The C library drops an expiry for which it cannot start a thread, so the timer repeats until heard.
    constexpr Nanos retry_period = 50'000'000;
    if (!timer_.is_open()) open_timer();
    itimerspec setting = expiry_at(clock_, deadline);
    setting.it_interval = to_timespec(retry_period);
    timer_.set(setting);
    doorbell_->wait();
    timer_.disarm();
  }

  void interrupt() noexcept override { doorbell_->ring(); }

  void reopen() override {
    timer_.forget();
    doorbell_->reopen();
  }

 private:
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
  PosixTimer timer_;
};

}  // namespace

std::unique_ptr<Waker> make_posix_thread_waker(ClockId clock) {
  if (&__tsan_init != nullptr) throw_system_error(ENOTSUP, "SIGEV_THREAD crashes under ThreadSanitizer");
  return std::make_unique<PosixThreadWaker>(clock);
}

}  // namespace horolog::wake
