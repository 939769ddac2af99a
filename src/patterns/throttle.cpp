#include <horolog/patterns/throttle.hpp>

namespace horolog {

// A pending run is left alone: a restart would move it to a later turn, and so could starve it.
void Throttle::trigger() {
  if (!timer_.pending()) timer_.start_at(to_time_point(later_of(gap_end_.load(), timeline_->now())));
}

// Another thread's trigger may have read gap_end_ just before the previous run moved it. Checking again here
// spares a lock, which a fork could leave held.
bool Throttle::begin_run() {
  const Nanos now = timeline_->now();
  if (const Nanos gap_end = gap_end_.load(); now < gap_end) {
    timer_.start_at(to_time_point(gap_end));
    return false;
  }
  gap_end_.store(deadline_after(now, gap_.nanos()));
  return true;
}

}  // namespace horolog
