#include "sched/loop_engine.hpp"

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace horolog::detail {

// One call of run() or poll(). The claim is made in every build, so that a program compiled for debugging
// finds its mistake even with an optimised library.
class LoopEngine::Run {
 public:
  explicit Run(LoopEngine& engine) : guard(engine), claim_(engine), engine_(engine) {
    engine_.refuse_reentry();
    driving_.emplace(engine_);
    ++engine_.owners_;  // a callback may destroy the Loop
    engine_.set_wake_time(long_ago);
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  ~Run() {
    driving_.reset();
    engine_.hand_back_to_host();
    --engine_.owners_;
  }

  Guard guard;

 private:
  Claim claim_;
  LoopEngine& engine_;
  std::optional<Driving> driving_;
};

LoopEngine::LoopEngine(std::shared_ptr<Timeline> timeline, std::unique_ptr<wake::Waker> waker,
                       const LoopOptions& options, wake::CounterRate rate)
    : KernelEngine(Threads::one, std::move(timeline), rate) {
  waiter_.emplace(std::move(waker), options.wake, options.clock, options.spin.nanos());
  start_watching_forks();
}

LoopEngine::~LoopEngine() { stop_watching_forks(); }

bool LoopEngine::claim() noexcept {
  const wake::ThreadId self = wake::this_thread_id();
  wake::ThreadId user = user_.load(std::memory_order_relaxed);
  if (user == self) return false;
  // Relaxed, because a check must not lend the program an ordering that hides its races.
  if (user == 0 && user_.compare_exchange_strong(user, self, std::memory_order_relaxed)) return true;
  std::fputs(
      "horolog: two threads are using one Loop at once; only post() and stop() may come from another\n",
      stderr);
  std::abort();
}

void LoopEngine::unclaim() noexcept { user_.store(0, std::memory_order_relaxed); }

std::size_t LoopEngine::turn(Guard& guard, std::size_t limit, const std::atomic<bool>* stop) {
  begin_turn();
  if (has_mail_.load()) collect_mail();
  return run_due(guard, limit, stop);
}

Nanos LoopEngine::next_turn() {
  const Nanos deadline = prepare_to_wait();
  return has_mail_.load() ? turn_time() : deadline;
}

std::size_t LoopEngine::run(Until until, Nanos end) {
  Run run(*this);
  for (;;) {
    const std::size_t ran = turn(run.guard, SIZE_MAX, &stop_requested_);
    if (take_stop() || closed() || turn_time() >= end) return ran;
    if (until == Until::something_ran && ran != 0) return ran;
    if (until != Until::stopped && !has_work()) return ran;

    const Nanos deadline = earlier_of(next_turn(), end);
    if (deadline > timeline().now()) {
      waiter_->wait_until(deadline);
      ++stats_.wakeups;
    }
  }
}

std::size_t LoopEngine::poll(std::size_t limit) {
  Run run(*this);
  if (pollable_ == nullptr) return turn(run.guard, limit, nullptr);

  pollable_->acknowledge();
  if (std::exchange(fd_failed_, false)) pollable_->arm(next_turn());
  const std::size_t ran = turn(run.guard, limit, nullptr);
  if (fd_deadline_ <= turn_time()) ++stats_.wakeups;
  return ran;
}

// Other threads interrupt under the lock, so the Loop can be destroyed as soon as it has noticed them.
void LoopEngine::request_stop() noexcept {
  const std::lock_guard guard(lock_);
  stop_requested_.store(true);
  if (waiter_) interrupt_unless_driving();
}

void LoopEngine::refuse_new_work() noexcept {
  KernelEngine::refuse_new_work();
  if (LoopHost* const host = exchange_host(nullptr)) host->on_loop_destroyed();
  pollable_ = nullptr;
  set_wake_time(long_ago);
  {
    const std::lock_guard guard(lock_);
    waiter_.reset();
  }
  collect_mail();  // so that the posts are dropped with the rest
}

void LoopEngine::after_fork_in_child() noexcept {
  if (user_.load() != wake::this_thread_id()) {
    if (driver_ != 0) --owners_;
    abandon_turn();
    unclaim();
  }
  finish_fork_in_child();
}

}  // namespace horolog::detail
