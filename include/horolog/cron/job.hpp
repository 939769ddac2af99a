// Runs a callback on a cron schedule, on any scheduler.
// Timing:   never early, and no wake-up until it is due. Firings that were missed in a suspend, a stall or a
//           step of the clock merge into one call. docs/cron.md has the rules for a clock that is set back.
// Threads:  those of its scheduler. The callback never overlaps itself. JobOptions::executor moves it to
//           another thread.
// Lifetime: ~Job stops it and waits for a callback that is running on another thread, so do not hold a lock
//           that the callback takes. The callback may stop or destroy its job. A job may outlive its
//           scheduler, and has then ended.
// Errors:   an empty callback or a negative grace throws std::invalid_argument. A calendar job needs a
//           scheduler that can serve a WallTimer. An exception from the callback goes where a Timer's would:
//           out of a Loop's run(), or to a Runtime's on_error, without which it ends the program. The job
//           itself stays pending.
// Restarts: a job lives in one process. Each replica runs its own, and a firing that falls while the process
//           is down is lost unless JobOptions::last_due is given.
//
//   horolog::cron::Job backup(loop, horolog::cron::Schedule::parse("30 2 * * *"), [&] { store.back_up(); });
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <horolog/cron/job_options.hpp>
#include <horolog/cron/schedule.hpp>
#include <horolog/scheduler.hpp>

namespace horolog::detail {

class JobCallback {
 public:
  virtual ~JobCallback() = default;
  virtual void call(WallTime due) = 0;
};

template <class F>
class JobCallbackFor final : public JobCallback {
 public:
  template <class Given>
  JobCallbackFor(std::in_place_t /*tag*/, Given&& function)
      : function_(checked_callback(std::forward<Given>(function))) {}

  void call(WallTime due) override {
    if constexpr (std::invocable<F&, WallTime>) {
      static_cast<void>(function_(WallTime(due)));
    } else {
      static_cast<void>(function_());
    }
  }

 private:
  F function_;
};

class JobRunner;

}  // namespace horolog::detail

namespace horolog::cron {

template <class F>
concept CallableWithWallTimeOrNothing = CallableWith<F, WallTime> || CallableWith<F>;

// As ExpectedACallbackWithNoArguments: it puts the cause in the first line of the compiler's error.
struct ExpectedACallbackTakingWallTimeOrNothing {
  template <class F>
    requires(!std::invocable<F&> && !std::invocable<F&, WallTime>)
  ExpectedACallbackTakingWallTimeOrNothing(const F& wrong);
};

class HOROLOG_EXPORT Job {
 public:
  // Started. The callback takes its due time, or nothing.
  template <CallableWithWallTimeOrNothing F>
  Job(Scheduler& scheduler, const Schedule& schedule, F&& callback, JobOptions options = {})
      : Job(std::make_unique<detail::JobCallbackFor<std::decay_t<F>>>(std::in_place,
                                                                      std::forward<F>(callback)),
            scheduler, schedule, std::move(options)) {}

  Job(Scheduler&, const Schedule&, ExpectedACallbackTakingWallTimeOrNothing, JobOptions = {}) = delete;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Ends it for good. True if a firing was still to come. Never blocks.
  bool stop() noexcept;

  // Also waits for a running callback, unless called from it.
  bool stop_and_wait() noexcept;

  [[nodiscard]] bool pending() const noexcept { return next_due().has_value(); }
  [[nodiscard]] std::optional<WallTime> next_due() const noexcept;

 private:
  Job(std::unique_ptr<detail::JobCallback> callback, Scheduler& scheduler, const Schedule& schedule,
      JobOptions options);

  std::unique_ptr<detail::JobRunner> runner_;
};

}  // namespace horolog::cron

#endif
