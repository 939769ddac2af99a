#include <horolog/sleep.hpp>

#include <horolog/runtime.hpp>
#include <horolog/sched/timeline.hpp>

namespace horolog {

bool sleep_until(Scheduler& scheduler, AnyTimePoint time, const std::stop_token& stop) {
  const std::shared_ptr<Timeline> timeline = scheduler.timeline().shared_from_this();
  wake::Parker parker;
  bool stopped_first = false;
  {
    const std::stop_callback on_stop(stop, [&] { stopped_first = parker.unpark(); });
    timeline->park(parker, time.nanos(), 0);
  }
  return !stopped_first;
}

bool sleep_for(Scheduler& scheduler, Duration span, const std::stop_token& stop) {
  return sleep_until(scheduler, to_time_point(deadline_after(scheduler.timeline().now(), span.nanos())),
                     stop);
}

void sleep_for(Scheduler& scheduler, Duration span) { sleep_for(scheduler, span, {}); }
void sleep_until(Scheduler& scheduler, AnyTimePoint time) { sleep_until(scheduler, time, {}); }

void sleep_for(Duration span) { sleep_for(Runtime::global(), span); }
bool sleep_for(Duration span, const std::stop_token& stop) {
  return sleep_for(Runtime::global(), span, stop);
}
void sleep_until(AnyTimePoint time) { sleep_until(Runtime::global(), time); }

bool sleep_until(AnyTimePoint time, const std::stop_token& stop) {
  return sleep_until(Runtime::global(), time, stop);
}

}  // namespace horolog
