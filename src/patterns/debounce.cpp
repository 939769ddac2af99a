#include <horolog/patterns/debounce.hpp>

namespace horolog {

// Once the limit has passed, a restart would only move the run to a later turn. Before the limit matters the
// timer is given the quiet span itself, which then decides whether it is long enough to share a wake-up.
void Debounce::trigger_with_limit() {
  if (const Timeline::Epoch epoch = timeline_->epoch(); epoch_.load() != epoch) {
    limit_.store(never);  // a fork has ended that burst
    epoch_.store(epoch);
  }
  const Nanos now = timeline_->now();
  triggered_at_.store(now, std::memory_order_relaxed);  // the exchange below publishes it with a new limit
  const Nanos first_triggers_limit = earlier_of(deadline_after(now, max_wait_.nanos()), never - 1);
  Nanos limit = never;
  if (limit_.compare_exchange_strong(limit, first_triggers_limit)) limit = first_triggers_limit;
  if (now < limit && deadline_after(now, quiet_.nanos()) < limit) {
    timer_.start(quiet_);
  } else if (now < limit || !timer_.pending()) {
    timer_.start_at(to_time_point(limit));
  }
}

// A trigger that races with a run can start the timer for the burst which that run ends. The firing that follows
// must not end the next burst early.
bool Debounce::end_burst_if_due() {
  Nanos limit = limit_.load();
  if (limit == never) return false;
  const Nanos due = earlier_of(deadline_after(triggered_at_.load(), quiet_.nanos()), limit);
  if (timeline_->now() >= due) return limit_.compare_exchange_strong(limit, never);
  timer_.start_at(to_time_point(due));
  return false;
}

}  // namespace horolog
