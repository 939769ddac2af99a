#include <horolog/sleep.hpp>

namespace horolog {

bool sleep_for(Scheduler& scheduler, Duration span, const DeadlineToken& stop) {
  return stop.sleep_until(scheduler.timeline(), deadline_after(scheduler.timeline().now(), span.nanos()));
}

bool sleep_until(Scheduler& scheduler, AnyTimePoint time, const DeadlineToken& stop) {
  return stop.sleep_until(scheduler.timeline(), time.nanos());
}

bool sleep_for(Duration span, const DeadlineToken& stop) {
  return stop.sleep_until(default_timeline(), deadline_after(default_timeline().now(), span.nanos()));
}

bool sleep_until(AnyTimePoint time, const DeadlineToken& stop) {
  return stop.sleep_until(default_timeline(), time.nanos());
}

void sleep_for(Scheduler& scheduler, Duration span) { sleep_for(scheduler, span, {}); }
void sleep_until(Scheduler& scheduler, AnyTimePoint time) { sleep_until(scheduler, time, {}); }
void sleep_for(Duration span) { sleep_for(span, {}); }
void sleep_until(AnyTimePoint time) { sleep_until(time, {}); }

}  // namespace horolog
