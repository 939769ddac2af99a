// Runs a callback once the triggers pause: one run for each burst, a quiet span after its last trigger.
// Timing:   never inside trigger(). Triggers that never pause put the run off for ever; a Throttle does not.
// Threads:  those of its scheduler, so on a Runtime any thread may trigger it.
// Lifetime: as for Timer: the callback may trigger or destroy it, and destroying it drops a pending run.
//
//   horolog::Debounce autosave(loop, 500ms, [&] { document.save(); });
//   autosave.trigger();  // on each keystroke
#pragma once

#include <utility>

#include <horolog/timer.hpp>

namespace horolog {

class Debounce {
 public:
  template <CallableWithNoArguments F>
  Debounce(Scheduler& scheduler, Duration quiet, F&& callback)
      : quiet_(quiet), timer_(scheduler, std::forward<F>(callback)) {}

  Debounce(Scheduler&, Duration, ExpectedACallbackWithNoArguments) = delete;

  void trigger() { timer_.start(quiet_); }

  // As on Timer. To flush before closing: if (autosave.stop_and_wait()) document.save();
  bool stop() noexcept { return timer_.stop(); }
  bool stop_and_wait() noexcept { return timer_.stop_and_wait(); }
  [[nodiscard]] bool pending() const noexcept { return timer_.pending(); }

 private:
  Duration quiet_;
  Timer timer_;
};

}  // namespace horolog
