// A periodic timer. Stopping, threads and lifetime are as for Timer.
// Timing: tick n is due at first + n * period, however late the earlier ones ran. After a stall the Missed
//         policy decides. The next tick is pending before the callback starts, so a stop() from the callback
//         returns true, and a callback that throws is called again.
//
//   horolog::Ticker heartbeat(loop, 1s, [&] { connection.ping(); });
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <horolog/detail/basic_timer.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {

// stop(), stop_and_wait(), unref(), ref(), pending(), deadline() and remaining() come from the base.
class HOROLOG_EXPORT Ticker : public detail::BasicTimer<detail::PeriodicEntry> {
 public:
  // Idle.
  template <CallableWithTickOrNothing F>
  Ticker(Scheduler& scheduler, F&& callback, Missed policy = Missed::skip)
      : BasicTimer(detail::KindTag<detail::Kind::ticker>(), scheduler, std::forward<F>(callback)) {
    entry_.cadence.policy = policy;
  }

  // Started.
  template <CallableWithTickOrNothing F>
  Ticker(Scheduler& scheduler, Duration period, F&& callback, Missed policy = Missed::skip)
      : Ticker(scheduler, std::forward<F>(callback), policy) {
    start(period);
  }

  Ticker(Scheduler&, ExpectedACallbackTakingTickOrNothing, Missed = {}) = delete;
  Ticker(Scheduler&, Duration, ExpectedACallbackTakingTickOrNothing, Missed = {}) = delete;

  // Starts or restarts it, with the first tick one period from now. True if it was ticking.
  // A period that is not positive throws std::invalid_argument, and changes nothing.
  bool start(Duration period);

  // A first tick in the past sets the phase, and counts as a stall.
  bool start_at(AnyTimePoint first, Duration period);
};

}  // namespace horolog

#endif
