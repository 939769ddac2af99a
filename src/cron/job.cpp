#include <horolog/cron/job.hpp>

#include <atomic>

#include <horolog/sched/timeline.hpp>
#include <horolog/ticker.hpp>
#include <horolog/wall_timer.hpp>

#include "cron/agenda.hpp"

namespace horolog {

// The user's callback belongs to the runner's timer, which keeps it alive until it returns. It runs last,
// since it may destroy the runner.
class detail::JobRunner {
 public:
  virtual ~JobRunner() = default;

  virtual void start() = 0;
  virtual bool stop() noexcept = 0;
  virtual bool stop_and_wait() noexcept = 0;
  [[nodiscard]] virtual Nanos next_due() const noexcept = 0;
};

namespace cron {
namespace {

using Callback = std::unique_ptr<detail::JobCallback>;

class CalendarRunner final : public detail::JobRunner {
 public:
  CalendarRunner(Scheduler& scheduler, const Schedule& schedule, Duration grace, Callback callback)
      : clocks_(scheduler.timeline().shared_from_this()),
        made_at_(read_clocks()),
        agenda_(schedule, grace, made_at_),
        due_(agenda_.due()),
        timer_(
            scheduler,
            [this, callback = std::move(callback)] {
              if (const auto due = take_and_rearm()) callback->call(*due);
            },
            OnClockStep::fire) {}

  // Only a pending timer hears of a step. If the clock went back before then, the callback must look again.
  void start() override {
    arm();
    if (clocks_->wall_now() < made_at_.wall) timer_.start_at(WallTime::min());
  }

  bool stop() noexcept override {
    const bool was_pending = due_.exchange(never) != never && !clocks_->ended();
    timer_.stop();
    return was_pending;
  }

  bool stop_and_wait() noexcept override {
    const bool was_pending = stop();
    timer_.stop_and_wait();
    return was_pending;
  }

  [[nodiscard]] Nanos next_due() const noexcept override { return clocks_->ended() ? never : due_.load(); }

 private:
  [[nodiscard]] Reading read_clocks() const noexcept {
    return {.wall = clocks_->wall_now(), .steady = clocks_->now()};
  }

  void arm() {
    if (agenda_.due() != never) timer_.start_at(to_wall_time(agenda_.due()));
  }

  // The timer is idle on entry, so a stop() from another thread may find nothing to cancel. If that stop
  // comes before the exchange below, the exchange fails and the timer is stopped here. A later one cancels
  // it.
  std::optional<WallTime> take_and_rearm() {
    Nanos awaited = due_.load();
    if (awaited == never) return std::nullopt;
    const auto call = agenda_.take(read_clocks());
    arm();
    if (due_.compare_exchange_strong(awaited, agenda_.due())) return call;
    timer_.stop();
    return std::nullopt;
  }

  std::shared_ptr<Timeline> clocks_;
  Reading made_at_;
  Agenda agenda_;           // once started, only the timer's callback touches it
  std::atomic<Nanos> due_;  // the agenda's, for other threads; `never` once the job has ended
  WallTimer timer_;
};

class PeriodRunner final : public detail::JobRunner {
 public:
  PeriodRunner(Scheduler& scheduler, Duration period, Duration grace, Callback callback)
      : clocks_(scheduler.timeline().shared_from_this()),
        period_(period),
        grace_(grace),
        ticker_(scheduler, [this, callback = std::move(callback)](Tick tick) {
          const Nanos late = time_until(clocks_->now(), AnyTimePoint(tick.due).nanos());
          if (late <= grace_.nanos()) callback->call(to_wall_time(saturating_sub(clocks_->wall_now(), late)));
        }) {}

  void start() override { ticker_.start(period_); }
  bool stop() noexcept override { return ticker_.stop(); }
  bool stop_and_wait() noexcept override { return ticker_.stop_and_wait(); }

  [[nodiscard]] Nanos next_due() const noexcept override {
    const auto left = ticker_.remaining();
    return left ? saturating_add(clocks_->wall_now(), left->count()) : never;
  }

 private:
  std::shared_ptr<Timeline> clocks_;
  Duration period_;
  Duration grace_;
  Ticker ticker_;
};

}  // namespace

Job::Job(Callback callback, Scheduler& scheduler, const Schedule& schedule, JobOptions options) {
  if (options.grace.nanos() < 0) detail::throw_invalid_argument("a grace period must not be negative");
  if (const auto period = schedule.period()) {
    runner_ = std::make_unique<PeriodRunner>(scheduler, *period, options.grace, std::move(callback));
  } else {
    runner_ = std::make_unique<CalendarRunner>(scheduler, schedule, options.grace, std::move(callback));
  }
  runner_->start();  // only now, since the callback may at once use this job from another thread
}

// The runner must stay whole for as long as its callback runs.
Job::~Job() { runner_->stop_and_wait(); }

bool Job::stop() noexcept { return runner_->stop(); }

bool Job::stop_and_wait() noexcept { return runner_->stop_and_wait(); }

std::optional<WallTime> Job::next_due() const noexcept {
  const Nanos due = runner_->next_due();
  return due != never ? std::optional(to_wall_time(due)) : std::nullopt;
}

}  // namespace cron
}  // namespace horolog
