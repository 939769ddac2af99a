#include "churn.hpp"

#include <atomic>
#include <coroutine>
#include <optional>

#include <horolog/horolog.hpp>

namespace soak {

using bench::Ns;
using horolog::Scheduler;
using namespace std::chrono_literals;

// One timer and its account. Its owner's thread calls the virtual functions.
class Slot {
 public:
  explicit Slot(Scheduler& scheduler) : scheduler_(scheduler) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  virtual ~Slot() = default;

  void start(Ns delay) {
    // An earlier run may be under way, so the bound is raised only once all of those are accounted for.
    const Ns due = clock() + delay;
    not_before_ = std::min(not_before_.load(), due);
    cancellations_ += restart(delay) ? 1 : 0;
    if (firings_ + cancellations_ == starts_++) not_before_ = due;
  }

  void stop(bool destroy) { cancellations_ += cancel(destroy) ? 1 : 0; }

  [[nodiscard]] virtual bool repeats() const { return false; }

  void add_to(Account& total) const {
    total.starts += starts_;
    total.firings += firings_;
    total.cancellations += cancellations_;
    total.ticks += ticks_;
    total.early += early_;
    total.lost += lost_ticks_ + (starts_ == firings_ + cancellations_ ? 0 : 1);
  }

 protected:
  // Both return whether they cancelled a pending run.
  virtual bool restart(Ns delay) = 0;
  virtual bool cancel(bool destroy) = 0;

  // The kernel's, so that the library is not its own witness.
  [[nodiscard]] virtual Ns clock() const { return bench::now(); }

  void on_fired() {
    if (clock() < not_before_.load()) ++early_;
    ++firings_;
  }

  Scheduler& scheduler_;
  std::atomic<std::uint32_t> firings_ = 0;
  std::atomic<std::uint32_t> ticks_ = 0;
  std::atomic<std::uint32_t> lost_ticks_ = 0;
  std::atomic<std::uint32_t> early_ = 0;

 private:
  std::uint32_t starts_ = 0;
  std::uint32_t cancellations_ = 0;
  std::atomic<Ns> not_before_{};
};

namespace {

template <class AnyTimer>
class TimerSlot final : public Slot {
 public:
  using Slot::Slot;

 private:
  bool restart(Ns delay) override {
    if (!timer_) timer_.emplace(scheduler_, [this] { on_fired(); });
    return timer_->start(delay);
  }

  bool cancel(bool destroy) override {
    const bool cancelled = timer_ && timer_->stop();
    if (destroy) timer_.reset();
    return cancelled;
  }

  [[nodiscard]] Ns clock() const override {
    return bench::read_clock(std::is_same_v<AnyTimer, horolog::WallTimer> ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  }

  std::optional<AnyTimer> timer_;
};

// A timer that the scheduler owns.
class OwnedSlot : public Slot {
 public:
  using Slot::Slot;

 protected:
  bool cancel(bool /*destroy*/) final { return scheduler_.clear(id_); }

  horolog::TimerId id_;
};

class TimeoutSlot final : public OwnedSlot {
 public:
  using OwnedSlot::OwnedSlot;

 private:
  bool restart(Ns delay) override {
    const bool cancelled = cancel(false);
    id_ = scheduler_.set_timeout(delay, [this] { on_fired(); });
    return cancelled;
  }
};

class TickerSlot final : public Slot {
 public:
  using Slot::Slot;
  [[nodiscard]] bool repeats() const override { return true; }

 private:
  bool restart(Ns delay) override {
    const bool cancelled = cancel(false);
    period_ = delay + 10ms;
    next_ = scheduler_.now() + period_;
    ticker_.start_at(next_, period_);
    return cancelled;
  }

  bool cancel(bool /*destroy*/) override { return ticker_.stop_and_wait(); }

  void on_tick(horolog::Tick tick) {
    ++ticks_;
    if (clock() < tick.due.time_since_epoch()) ++early_;
    if (tick.due != next_ + period_ * static_cast<std::int64_t>(tick.missed)) ++lost_ticks_;
    next_ = tick.due + period_;
  }

  Ns period_{};
  horolog::TimePoint next_;
  horolog::Ticker ticker_{scheduler_, [this](horolog::Tick tick) { on_tick(tick); }};
};

class IntervalSlot final : public OwnedSlot {
 public:
  using OwnedSlot::OwnedSlot;
  [[nodiscard]] bool repeats() const override { return true; }

 private:
  bool restart(Ns delay) override {
    const bool cancelled = cancel(false);
    id_ = scheduler_.set_interval(delay + 10ms, [this, first = clock() + delay + 10ms](horolog::Tick tick) {
      ++ticks_;
      if (clock() < std::max(first, tick.due.time_since_epoch())) ++early_;
    });
    return cancelled;
  }
};

// A coroutine that is stopped is resumed all the same, so each of its starts ends in a firing.
class CoroutineSlot final : public Slot {
 public:
  using Slot::Slot;

 private:
  struct Detached {
    struct promise_type {
      static Detached get_return_object() { return {}; }
      static std::suspend_never initial_suspend() { return {}; }
      static std::suspend_never final_suspend() noexcept { return {}; }
      static void return_void() {}
      static void unhandled_exception() { std::terminate(); }
    };
  };

  Detached sleep(Ns delay, std::stop_token stop) {
    const Ns due = bench::now() + delay;
    const bool slept = co_await horolog::sleep(scheduler_, delay, std::move(stop));
    if (slept && bench::now() < due) ++early_;
    ++firings_;
  }

  bool restart(Ns delay) override {
    cancel(false);
    stop_ = {};
    sleep(delay, stop_.get_token());
    return false;
  }

  bool cancel(bool /*destroy*/) override {
    stop_.request_stop();
    return false;
  }

  std::stop_source stop_;
};

std::unique_ptr<Slot> make_slot(Scheduler& scheduler, std::size_t index) {
  switch (index % 20) {
    case 0: return std::make_unique<TickerSlot>(scheduler);
    case 1: return std::make_unique<IntervalSlot>(scheduler);
    case 2: return std::make_unique<TimerSlot<horolog::WallTimer>>(scheduler);
    case 3: return std::make_unique<CoroutineSlot>(scheduler);
    case 4:
    case 5:
    case 6: return std::make_unique<TimeoutSlot>(scheduler);
    default: return std::make_unique<TimerSlot<horolog::Timer>>(scheduler);
  }
}

}  // namespace

Churn::Churn(Scheduler& scheduler, std::size_t count, Ns delay_limit, std::uint64_t seed)
    : random_(seed), delay_limit_(delay_limit) {
  while (slots_.size() < count) slots_.push_back(make_slot(scheduler, slots_.size()));
}

Churn::~Churn() = default;

void Churn::stir(std::size_t count) {
  for (; count > 0; --count) {
    Slot& slot = *slots_[random_.below(slots_.size())];
    const std::size_t choice = random_.below(16);
    const Ns delay(random_.next() % static_cast<std::uint64_t>(delay_limit_.count()));
    if (choice < 2) {
      slot.stop(choice == 0);
    } else if (choice == 2 && !slot.repeats()) {  // so soon that the next call races its firing
      slot.start(delay % 20us);
      slot.stop(delay.count() % 2 == 0);
      slot.start(delay % 1ms);
    } else {
      slot.start(delay);
    }
  }
}

void Churn::stop_periodic() {
  for (const auto& slot : slots_) {
    if (slot->repeats()) slot->stop(false);
  }
}

void Churn::add_to(Account& total) const {
  for (const auto& slot : slots_) slot->add_to(total);
}

}  // namespace soak
