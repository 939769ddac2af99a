// Runs a callback once the triggers pause: one run for each burst, a quiet span after its last trigger.
// Timing:   never inside trigger(). Triggers that never pause put the run off for ever, unless it has a
//           max_wait.
// Threads:  those of its scheduler, so on a Runtime any thread may trigger it.
// Lifetime: as for Timer: the callback may trigger or destroy it, and destroying it drops a pending run.
//
//   horolog::Debounce autosave(loop, 500ms, [&] { document.save(); });
//   autosave.trigger();  // on each keystroke
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include <horolog/sched/timeline.hpp>
#include <horolog/timer.hpp>

namespace horolog {

struct DebounceOptions {
  Duration max_wait = std::chrono::nanoseconds(never);  // from the first trigger of a burst to its run
};

class HOROLOG_EXPORT Debounce {
 public:
  template <CallableWithNoArguments F>
  Debounce(Scheduler& scheduler, Duration quiet, F&& callback)
      : quiet_(quiet), timer_(scheduler, std::forward<F>(callback)) {}

  // A trigger that races with a run is served by that run. The timer that it has started then finds no limit.
  template <CallableWithNoArguments F>
  Debounce(Scheduler& scheduler, Duration quiet, F&& callback, DebounceOptions options)
      : quiet_(quiet),
        max_wait_(options.max_wait),
        timeline_(scheduler.timeline().shared_from_this()),
        timer_(scheduler, [this, run = detail::checked_callback(std::forward<F>(callback))]() mutable {
          if (end_burst_if_due()) static_cast<void>(run());
        }) {}

  Debounce(Scheduler&, Duration, ExpectedACallbackWithNoArguments, DebounceOptions = {}) = delete;

  void trigger() { timeline_ != nullptr ? trigger_with_limit() : static_cast<void>(timer_.start(quiet_)); }

  // As on Timer. To flush before closing: if (autosave.stop_and_wait()) document.save();
  bool stop() noexcept { return end_burst(timer_.stop()); }
  bool stop_and_wait() noexcept { return end_burst(timer_.stop_and_wait()); }
  [[nodiscard]] bool pending() const noexcept { return timer_.pending(); }

 private:
  void trigger_with_limit();
  [[nodiscard]] bool end_burst_if_due();

  bool end_burst(bool was_pending) noexcept {
    if (timeline_ == nullptr) return was_pending;
    return limit_.exchange(never) != never && timeline_->keeps_timers_of(epoch_.load());
  }

  Duration quiet_;
  Duration max_wait_;
  std::shared_ptr<const Timeline> timeline_;  // null without options
  std::atomic<Nanos> limit_{never};           // the latest time for the run of the burst that is under way
  std::atomic<Nanos> triggered_at_{0};        // the time of the latest trigger
  std::atomic<Timeline::Epoch> epoch_{0};     // that of the latest trigger
  Timer timer_;                               // last, because its destructor waits for the callback
};

}  // namespace horolog

#endif
