#include "sched/kernel_timeline.hpp"

#include <list>
#include <mutex>

#include <horolog/wake/lock.hpp>

#include "wake/clock.hpp"
#include "wake/fork.hpp"
#include "wake/thread.hpp"
#include "wake/waker.hpp"

namespace horolog::detail {
namespace {

// It parks on a futex, which knows no other clock.
class MonotonicTimeline : public Timeline {
 public:
  [[nodiscard]] Nanos now() const noexcept override { return wake::read_clock(ClockId::monotonic); }
  [[nodiscard]] Nanos wall_now() const noexcept final { return wake::read_wall_clock(); }

  void park(wake::Parker& parker, Nanos deadline, Nanos spin) final {
    if (deadline == never) return parker.park_until(never);
    const Nanos spin_from = saturating_sub(deadline, later_of(spin, 0));
    if (spin > 0 && time_until(spin_from, now()) > long_sleep) sleep(parker, spin_from - nap);
    sleep(parker, spin_from);
    while (!parker.unparked() && now() < deadline) wake::relax_cpu();
  }

 private:
  // Waking from a long sleep finds the core cold, and can take longer than the spin is meant to cover. So
  // such a sleep ends with a nap, from which the thread wakes about twice as fast.
  static constexpr Nanos long_sleep = 2'000'000;
  static constexpr Nanos nap = 300'000;

  virtual void sleep(wake::Parker& parker, Nanos deadline) { parker.park_until(deadline); }
};

// On the other clocks each sleeping thread borrows a waker. They are kept until the timeline goes, because an
// unpark may reach one after its sleeper has left.
class BorrowingTimeline final : public MonotonicTimeline, private wake::ForkWatcher {
 public:
  explicit BorrowingTimeline(ClockId clock) : clock_(clock) { start_watching_forks(); }
  ~BorrowingTimeline() override { stop_watching_forks(); }

  [[nodiscard]] Nanos now() const noexcept override { return wake::read_clock(clock_); }

 private:
  struct Lendable {
    std::unique_ptr<wake::Waker> waker;
    bool shared_with_parent = false;
  };
  using Wakers = std::list<Lendable>;

  void sleep(wake::Parker& parker, Nanos deadline) override {
    if (now() >= deadline) return;
    const auto loan = borrow();
    try {
      while (!parker.unparked() && now() < deadline) parker.park_on(*loan->waker, deadline);
    } catch (...) {
      give_back(loan);
      throw;
    }
    give_back(loan);
  }

  Wakers::iterator borrow() {
    const std::lock_guard guard(lock_);
    if (spare_.empty()) spare_.push_back({wake::make_waker(Wake::automatic, clock_)});
    const auto loan = spare_.begin();
    if (loan->shared_with_parent) loan->waker->reopen();
    loan->shared_with_parent = false;
    lent_.splice(lent_.end(), spare_, loan);
    return loan;
  }

  void give_back(Wakers::iterator loan) noexcept {
    const std::lock_guard guard(lock_);
    spare_.splice(spare_.begin(), lent_, loan);
  }

  void before_fork() noexcept override { lock_.lock(); }
  void after_fork_in_parent() noexcept override { lock_.unlock(); }

  void after_fork_in_child() noexcept override {
    spare_.splice(spare_.end(), lent_);  // their sleepers are gone
    for (Lendable& lendable : spare_) {
      try {
        lendable.waker->reopen();
      } catch (const std::exception&) {
        lendable.shared_with_parent = true;  // its borrower tries again, and can report the failure
      }
    }
    lock_.unlock();
  }

  ClockId clock_;
  wake::Lock lock_;
  Wakers spare_;  // guarded by lock_
  Wakers lent_;   // guarded by lock_
};

}  // namespace

std::shared_ptr<Timeline> make_kernel_timeline(ClockId clock) {
  if (clock == ClockId::monotonic) return std::make_shared<MonotonicTimeline>();
  return std::make_shared<BorrowingTimeline>(clock);
}

}  // namespace horolog::detail
