#include <horolog/sleep.hpp>

#include <horolog/sched/timeline.hpp>

namespace horolog {
namespace {

bool sleep_until_on(Timeline& timeline, Nanos time, const std::stop_token& stop) {
  const std::shared_ptr<Timeline> outlives_the_scheduler = timeline.shared_from_this();
  wake::Parker parker;
  bool stopped_first = false;
  {
    const std::stop_callback on_stop(stop, [&] { stopped_first = parker.unpark(); });
    timeline.park(parker, time, 0);
  }
  return !stopped_first;
}

bool sleep_for_on(Timeline& timeline, Duration span, const std::stop_token& stop) {
  return sleep_until_on(timeline, deadline_after(timeline.now(), span.nanos()), stop);
}

}  // namespace

bool sleep_for(Scheduler& scheduler, Duration span, const std::stop_token& stop) {
  return sleep_for_on(scheduler.timeline(), span, stop);
}

bool sleep_until(Scheduler& scheduler, AnyTimePoint time, const std::stop_token& stop) {
  return sleep_until_on(scheduler.timeline(), time.nanos(), stop);
}

bool sleep_for(Duration span, const std::stop_token& stop) {
  return sleep_for_on(default_timeline(), span, stop);
}

bool sleep_until(AnyTimePoint time, const std::stop_token& stop) {
  return sleep_until_on(default_timeline(), time.nanos(), stop);
}

void sleep_for(Scheduler& scheduler, Duration span) { sleep_for(scheduler, span, {}); }
void sleep_until(Scheduler& scheduler, AnyTimePoint time) { sleep_until(scheduler, time, {}); }
void sleep_for(Duration span) { sleep_for(span, {}); }
void sleep_until(AnyTimePoint time) { sleep_until(time, {}); }

}  // namespace horolog
