#include "sched/shard.hpp"

#include <atomic>
#include <string>

#include "wake/clock.hpp"
#include "wake/time_slice.hpp"

namespace horolog::detail {
namespace {

thread_local std::size_t preference = SIZE_MAX;

}  // namespace

std::size_t shard_preference() noexcept {
  static std::atomic<std::size_t> next{0};
  if (preference == SIZE_MAX) [[unlikely]]
    preference = next.fetch_add(1, std::memory_order_relaxed);
  return preference;
}

Shard::Shard(std::size_t index, std::shared_ptr<Timeline> timeline,
             std::shared_ptr<const RuntimeOptions> options)
    : KernelEngine(Threads::many, std::move(timeline), counter_rate_for(options->clock)),
      index_(index),
      options_(std::move(options)) {
  state_ = State::dormant;
  if (index_ == 0) open_waiter();  // so that it is the Runtime's constructor that refuses a mechanism
  start_watching_forks();
}

Shard::~Shard() { stop_watching_forks(); }

void Shard::open_waiter() {
  if (waiter_) return;
  waiter_.emplace(wake::make_waker(options_->wake, options_->clock), options_->wake, options_->clock,
                  options_->spin.nanos());
}

void Shard::open_wall_alarm() {
  open_waiter();
  KernelEngine::open_wall_alarm();
}

void Shard::start_driver() {
  if (!thread_.started()) {  // a child that was forked from a callback has its thread already
    open_waiter();
    waiter_->ensure_open();
    // NOLINTNEXTLINE(bugprone-exception-escape): without on_error, an exception is meant to end the program
    const auto body = [](void* shard) noexcept -> void* {
      static_cast<Shard*>(shard)->serve();
      return nullptr;
    };
    thread_.start(body, this, ("horolog-" + std::to_string(index_)).c_str());
    thread_has_share_ = true;
    ++owners_;
  }
  state_ = State::ready;
}

// The thread publishes wake_time() under the lock before it sleeps, and an interrupt is kept for the next
// wait, so no deadline is slept through. models/sleep.pml checks this.
void Shard::on_earlier_deadline(Nanos deadline) noexcept {
  if (deadline == wake_time()) return;
  requested_wake_ = deadline;
  set_wake_time(deadline);
  waiter_->interrupt();
}

void Shard::serve() {
  preference = index_;
  wake::RightOfWay::give_to_this_thread();
  wake::ask_for_short_time_slices();
  Guard guard(*this);
  while (!closed()) {
    set_wake_time(long_ago);
    {
      const Driving driving(*this);  // through on_error too, so that wait_idle() waits for it
      attempt(guard, [&] {
        begin_turn();
        run_due(guard, SIZE_MAX, nullptr);
      });
    }
    on_drained();
    if (!closed() && !attempt(guard, [&] { sleep(guard); })) {
      // The kernel refused the wait. Pause, so that a lasting refusal does not become a busy loop.
      constexpr Nanos pause = 10'000'000;
      const Unlocked unlocked(guard);
      wake::Parker().park_until(wake::read_clock(ClockId::monotonic) + pause);
    }
  }
  thread_has_share_ = false;
  --owners_;
}

// Without on_error nothing is caught, so that the program ends with the thrower still on the stack.
template <class Step>
bool Shard::attempt(Guard& guard, Step step) {
  if (!options_->on_error) {
    step();
    return true;
  }
  std::exception_ptr error;
  try {
    step();
    return true;
  } catch (...) {
    error = std::current_exception();
  }
  const Unlocked unlocked(guard);
  options_->on_error(std::exchange(error, nullptr));
  return false;
}

void Shard::sleep(Guard& guard) {
  Nanos deadline = prepare_to_wait();
  // The timer that asked for this turn may be stopped already. Sleeping past its deadline would have the next
  // start interrupt again, and so on for every start and stop.
  if (requested_wake_ > turn_time()) deadline = earlier_of(deadline, requested_wake_);
  if (deadline <= timeline().now()) return;

  set_wake_time(deadline);
  {
    const Unlocked unlocked(guard);
    waiter_->wait_until(deadline);
  }
  ++stats_.wakeups;
}

void Shard::refuse_waiting_from_callback() {
  const Guard guard(*this);
  refuse_reentry();
}

std::uint64_t Shard::wait_idle() noexcept {
  Guard guard(*this);
  while (!idle()) {
    reports_drained_ = true;
    Watcher watcher;
    wait_as(watcher, idle_watchers_, guard);
  }
  return stats_.fired;
}

void Shard::on_drained() noexcept {
  if (!idle()) return;
  reports_drained_ = false;
  wake_all(idle_watchers_);
}

void Shard::refuse_new_work() noexcept {
  KernelEngine::refuse_new_work();
  const Guard guard(*this);
  if (thread_.started()) waiter_->interrupt();
}

void Shard::stop_driving() noexcept {
  thread_.finish();  // once closed, nothing writes thread_
  const Guard guard(*this);
  waiter_.reset();
}

void Shard::after_fork_in_child() noexcept {
  stoppers_.abandon();
  idle_watchers_.abandon();
  if (!thread_.is_this_thread()) {  // else it forked from a callback or from on_error, and serves on
    abandon_turn();
    thread_.forget();
    if (std::exchange(thread_has_share_, false)) --owners_;
  }
  requested_wake_ = long_ago;
  set_wake_time(long_ago);
  if (!closed()) state_ = State::forked;
  finish_fork_in_child();
}

}  // namespace horolog::detail
