#include "sched/engine.hpp"

namespace horolog::detail {
namespace {

// Takes the entry's cache miss now, and not while other threads wait for the lock.
void touch(const Entry& entry) noexcept { asm volatile("" : : "r"(entry.core)); }

}  // namespace

Engine::Engine(Threads threads, std::shared_ptr<Timeline> timeline, wake::CounterRate rate) noexcept
    : Core(threads == Threads::one, timeline->now(), rate),
      shared_(threads == Threads::many),
      timeline_(std::move(timeline)) {}

Nanos Engine::now() const noexcept {
  return start_clock_.settle([this] { return read_clock(); });
}

std::size_t Engine::pending() noexcept {
  const Guard guard(*this);
  return queue_.size() + wall_queue_.size();
}

Stats Engine::stats() noexcept {
  const Guard guard(*this);
  return stats_;
}

void Engine::attach_guarded() noexcept {
  const Guard guard(*this);
  ++owners_;
}

bool Engine::start_guarded(Entry& entry, Nanos delay) {
  touch(entry);
  const Guard guard(*this);
  return accepts_work() && arm(entry, deadline_after(start_time(), delay));
}

bool Engine::start_guarded(Entry& entry, Nanos delay, Nanos slack) {
  touch(entry);
  const Guard guard(*this);
  return accepts_work() && arm(entry, coalesce(deadline_after(start_time(), delay), slack));
}

bool Engine::start_at_guarded(Entry& entry, Nanos deadline) {
  touch(entry);
  const Guard guard(*this);
  return accepts_work() && arm(entry, later_of(deadline, turn_time()));
}

bool Engine::stop_guarded(Entry& entry) noexcept {
  touch(entry);
  const Guard guard(*this);
  return cancel(entry);
}

bool Engine::start_ticking(PeriodicEntry& entry, std::optional<Nanos> first, Nanos period) {
  const Guard guard(*this);
  if (!accepts_work()) return false;
  if (first && *first == long_ago) first = turn_time();  // it saturated, so it has no phase to keep
  entry.cadence.due = first ? *first : deadline_after(start_time(), period);
  entry.cadence.period = period;
  return arm(entry, later_of(entry.cadence.due, turn_time()));
}

bool Engine::start_unless(const std::atomic<bool>& interrupted, Entry& entry, Nanos deadline) {
  const Guard guard(*this);
  if (interrupted.load()) return false;
  if (accepts_work()) arm(entry, later_of(deadline, turn_time()));
  return true;
}

void Engine::expedite(Mail& mail) noexcept {
  const Guard guard(*this);
  if (!closed() && mail.entry.queued()) arm(mail.entry, earlier_of(mail.entry.deadline(), start_time()));
}

std::optional<Nanos> Engine::deadline_of(const Entry& entry) noexcept {
  const Guard guard(*this);
  start_clock_.end_burst();  // whoever looks at deadlines gets exact ones
  return entry.queued() ? std::optional(entry.deadline()) : std::nullopt;
}

bool Engine::cancel(Entry& entry, Line line) noexcept {
  if (line == Line::steady) return cancel(entry);
  if (!wall_queue_.remove(entry)) return false;
  if (reports_drained_ && wall_queue_.empty()) on_drained();
  return true;
}

// While its callback runs, an entry cannot fire again, so the one cancellation can wait until that returns.
// The driver makes it, before it can run anything else. models/timer.pml checks this.
bool Engine::stop_and_wait(Entry& entry, Line line) noexcept {
  Guard guard(*this);
  if (!runs_elsewhere(entry)) return cancel(entry, line);
  Watcher stopper;
  wait_as(stopper, stoppers_, guard);
  return stopper.cancelled;
}

void Engine::detach(Entry& entry, Line line) noexcept {
  Guard guard(*this);
  while (runs_elsewhere(entry)) {  // again, if another callback has restarted it meanwhile
    Watcher stopper;
    wait_as(stopper, stoppers_, guard);
  }
  cancel(entry, line);
  if (running_ == &entry) running_ = nullptr;
  --owners_;
}

void Engine::wait_as(Watcher& watcher, queue::List<Watcher>& list, Guard& guard) noexcept {
  list.push_back(watcher);
  const Unlocked unlocked(guard);
  watcher.parker.park_until(never);
}

void Engine::wake_all(queue::List<Watcher>& list) noexcept {
  while (Watcher* const watcher = list.pop_front()) watcher->parker.unpark();
}

void Engine::refuse_new_work() noexcept {
  const Guard guard(*this);
  state_ = State::closed;
  stop_being_direct();
  timeline_->end();
}

void Engine::release() noexcept {
  const Guard guard(*this);
  --owners_;
}

}  // namespace horolog::detail
