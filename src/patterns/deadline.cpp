#include <horolog/patterns/deadline.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include <horolog/detail/mutex.hpp>
#include <horolog/detail/service.hpp>
#include <horolog/sched/interruptible_timer.hpp>

namespace horolog {

using detail::DeadlineState;
using Outcome = DeadlineState::Outcome;

// All of a Deadline. Whoever runs its stop callbacks holds a reference, since they may destroy the Deadline.
class Deadline::State final : public DeadlineState, detail::ServiceJob {
 public:
  [[nodiscard]] static State* make(Scheduler* scheduler, Nanos time, const DeadlineToken& parent) {
    Timeline& clock = scheduler != nullptr ? scheduler->timeline() : default_timeline();
    const Timeline* const parents_clock = parent.timeline();
    if (parents_clock == nullptr) return new State(scheduler, clock, time, {});
    const DeadlineState& above = *parent.state_.get();
    const bool shares_clock = parents_clock->same_clock_as(clock);
    // A parent is held only where that is needed, because many threads may share it. One that has no owner
    // must live to pass a stop on. One on another clock, or below such a one, must be asked why it stopped.
    const bool holds_parent = !shares_clock || above.parent() != nullptr || above.outlives_owner();
    return new State(scheduler, clock, shares_clock ? earlier_of(time, above.time()) : time,
                     holds_parent ? parent.state_ : Ref());
  }

  void start(Nanos now, const DeadlineToken& parent) {
    if (const Outcome outcome = outcome_at_start(now, parent); outcome != Outcome::open) {
      record(outcome);
      source_.request_stop();
      return;
    }
    if (parent.stop_possible()) on_parent_stop_.emplace(parent, OnParentStop{*this});
    start_timer(now);
  }

  [[nodiscard]] std::stop_token token() const noexcept { return source_.get_token(); }

  void cancel() noexcept {
    const Ref self = try_retain();
    end_early(Outcome::cancelled);
    source_.request_stop();
  }

  // Each reset waits for that callback, if another thread is running it.
  void lose_owner() noexcept {
    const bool lives_on = outlives_owner();
    if (!lives_on) {
      on_parent_stop_.reset();
      parent() != nullptr || has_scheduler() ? give_up_timer() : timer_.reset();
    } else if (has_scheduler()) {
      give_up_timer();
    }
    Outcome ending = outcome();
    if (ending == Outcome::open && !lives_on) ending = record(Outcome::disarmed);
    if (ending == Outcome::expired) source_.request_stop();
    // This makes stop_possible() false. An assignment would not, with libstdc++ 12.
    if (ending == Outcome::disarmed) std::stop_source(std::nostopstate).swap(source_);
  }

 private:
  struct OnParentStop {
    State& state;
    void operator()() const noexcept { state.on_parent_stop(); }
  };

  // The stops of nested Deadlines that one thread is passing on, each from its parent's stop callback.
  struct Cascade {
    unsigned depth;
    State* deferred;  // a stack
  };
  static constexpr unsigned deepest_recursion = 64;
  static inline constinit thread_local Cascade cascade{0, nullptr};

  State(Scheduler* scheduler, Timeline& clock, Nanos time, Ref parent)
      : DeadlineState(clock, time, std::move(parent)),
        schedulers_clock_(scheduler != nullptr ? clock.shared_from_this() : nullptr),
        timer_(std::in_place, scheduler != nullptr ? *scheduler : detail::service_timers(),
               [this] { on_time(); }) {}

  ~State() override = default;

  [[nodiscard]] bool has_scheduler() const noexcept { return schedulers_clock_ != nullptr; }

  [[nodiscard]] bool has_parent_on_another_clock() const noexcept {
    return parent() != nullptr && !parent()->clock().same_clock_as(clock());
  }

  // A time on another clock cannot be inherited, and the parent's own timer may be gone or never get a turn.
  // So this timer also comes when that time should be up. It declines if the parent has stopped meanwhile.
  void start_timer(Nanos now) {
    Nanos due = time();
    if (has_parent_on_another_clock()) {
      const DeadlineToken above({}, parent()->try_retain());
      due = earlier_of(due, above.limit_on(clock()));
    }
    static_cast<void>(timer_->start_at(to_time_point(due), std::chrono::nanoseconds(time_until(due, now))));
  }

  // A parent that has been cancelled is the first cause, even if the time is up too.
  [[nodiscard]] Outcome outcome_at_start(Nanos now, const DeadlineToken& parent) const noexcept {
    DeadlineState* const above = parent.state_.get();
    const bool is_stopped = parent.std::stop_token::stop_requested();
    if (above == nullptr && is_stopped) return Outcome::cancelled;
    if (above != nullptr) {
      const Outcome parents = above->clock().same_clock_as(clock()) ? above->recorded() : above->outcome();
      if (parents == Outcome::expired || parents == Outcome::cancelled) return parents;
    }
    return now >= time() ? Outcome::expired : Outcome::open;
  }

  // A scheduler's timer must go, or it would keep that scheduler running until the deadline.
  // A service timer keeps nothing going, so it can stay.
  void end_early(Outcome cause) noexcept {
    if (outcome() == Outcome::open) record(cause);
    if (!has_scheduler()) return;
    const std::lock_guard lock(mutex_);
    if (!timer_is_given_up_) timer_->call_off();
  }

  // For a timer that another thread may be about to call off or start again. A scheduler's timer cannot stay
  // for the last token, which may be dropped on any thread, where a Loop's timer could not be destroyed.
  void give_up_timer() noexcept {
    {
      const std::lock_guard lock(mutex_);
      timer_is_given_up_ = true;
    }
    timer_.reset();
  }

  // Up to a depth that programs reach, this recurses, so a child has stopped by the time its parent's next
  // stop callback runs. The deepest call stops everything below it in a loop.
  void on_parent_stop() noexcept {
    Ref self = try_retain();
    if (self.get() == nullptr) return;
    end_early(parent() != nullptr ? parent()->recorded() : Outcome::cancelled);
    if (cascade.depth == deepest_recursion) {
      while_deferred_ = std::move(self);
      next_deferred_ = std::exchange(cascade.deferred, this);
      return;
    }
    ++cascade.depth;
    source_.request_stop();
    while (State* const next = cascade.deferred) {
      cascade.deferred = next->next_deferred_;
      const Ref held = std::move(next->while_deferred_);
      next->source_.request_stop();
    }
    --cascade.depth;
  }

  // For a timer that may have come for the parent's time. False if either time is up.
  // NOLINTNEXTLINE(bugprone-exception-escape): a scheduler that runs a callback refuses no start
  bool goes_on_waiting() noexcept {
    if (outcome() != Outcome::open) return false;
    const Outcome parents = parent()->outcome();
    if (parents == Outcome::expired) return false;
    const std::lock_guard lock(mutex_);
    if (parents != Outcome::cancelled && !timer_is_given_up_) start_timer(clock().now());
    return true;
  }

  // timer_ is empty already while its destructor waits for this call.
  void on_time() noexcept {
    Ref self = try_retain();
    if (self.get() == nullptr || (has_parent_on_another_clock() && goes_on_waiting())) return;
    if (record(Outcome::expired) != Outcome::expired || source_.stop_requested()) return;
    while_a_job_ = std::move(self);
    has_scheduler() ? run() : detail::run_on_service_worker(*this);
  }

  void run() noexcept override {
    const Ref self = std::move(while_a_job_);
    source_.request_stop();
  }

  bool timer_is_given_up_ = false;  // guarded by mutex_
  detail::Mutex mutex_;
  std::stop_source source_;
  const std::shared_ptr<Timeline> schedulers_clock_;  // the default clock needs no reference
  Ref while_a_job_;
  Ref while_deferred_;
  State* next_deferred_ = nullptr;
  // Last, because their destructors wait for other threads that are using the members above.
  std::optional<InterruptibleTimer> timer_;
  std::optional<std::stop_callback<OnParentStop>> on_parent_stop_;
};

Deadline::Times::Times(const Timeline& clock, Duration timeout) noexcept
    : now(clock.now()), due(deadline_after(now, timeout.nanos())) {}

Deadline::Times::Times(const Timeline& clock, AnyTimePoint time) noexcept
    : now(clock.now()), due(time.nanos()) {}

// The wall clock is read first, so that the result is never early.
Deadline::Times::Times(const Timeline& clock, AnyWallTime time) noexcept {
  const Nanos left = time_until(time.nanos(), clock.wall_now());
  now = clock.now();
  due = time.nanos() == never ? never : deadline_after(now, left);
}

Deadline::Deadline(State* adopted) noexcept : state_(adopted) {}

// It delegates so that the destructor runs if the start throws.
Deadline::Deadline(Scheduler* scheduler, Times times, const DeadlineToken& parent)
    : Deadline(State::make(scheduler, times.due, parent)) {
  state().start(times.now, parent);
}

Deadline::Deadline(Scheduler& scheduler, Duration timeout, const DeadlineToken& parent)
    : Deadline(&scheduler, Times(scheduler.timeline(), timeout), parent) {}

Deadline::Deadline(Scheduler& scheduler, AnyTimePoint time, const DeadlineToken& parent)
    : Deadline(&scheduler, Times(scheduler.timeline(), time), parent) {}

Deadline::Deadline(Scheduler& scheduler, AnyWallTime time, const DeadlineToken& parent)
    : Deadline(&scheduler, Times(scheduler.timeline(), time), parent) {}

Deadline::Deadline(Duration timeout, const DeadlineToken& parent)
    : Deadline(nullptr, Times(default_timeline(), timeout), parent) {}

Deadline::Deadline(AnyTimePoint time, const DeadlineToken& parent)
    : Deadline(nullptr, Times(default_timeline(), time), parent) {}

Deadline::Deadline(AnyWallTime time, const DeadlineToken& parent)
    : Deadline(nullptr, Times(default_timeline(), time), parent) {}

Deadline::~Deadline() { state().lose_owner(); }

Deadline::State& Deadline::state() const noexcept { return static_cast<State&>(*state_.get()); }

DeadlineToken Deadline::token() const& noexcept { return {state().token(), state_}; }

DeadlineToken Deadline::token() const&& noexcept {
  state().outlive_owner();
  return token();
}

bool Deadline::expired() const noexcept { return state().outcome() == Outcome::expired; }

void Deadline::cancel() noexcept { state().cancel(); }

std::chrono::nanoseconds Deadline::remaining() const noexcept {
  const bool is_open = state().recorded() == Outcome::open;
  return std::chrono::nanoseconds(is_open ? time_until(state().time(), state().clock().now()) : 0);
}

}  // namespace horolog
