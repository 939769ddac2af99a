// A driver has an engine, waits for its deadlines and runs its turns. This is all that the engine asks of it.
// Threads: each call comes under the engine's Guard, and none after Engine::close().
#pragma once

#include <optional>

#include <horolog/sched/interruptible_timer.hpp>

namespace horolog::detail {

class Driver {
 public:
  // A dormant engine is about to get work. If this throws, the work is refused.
  virtual void start() {}

  // A deadline has been queued that is no later than the queue's wake_time.
  virtual void wake_by(Nanos /*deadline*/) noexcept {}

  // Whether any referenced timer is pending may have changed, and reports_idle is set.
  virtual void idle() noexcept {}

  // A wall timer is about to be started for that time or, with none, has been made. Returns a time on the
  // engine's own clock by which a turn is needed to look at the wall clock, or `never`.
  virtual Nanos watch_wall_clock(std::optional<Nanos> /*wall_time*/) { return never; }

  // Another thread wants a Loop's entry to become due. This call comes under the engine's mutex instead.
  virtual void submit(InboxItem& /*item*/) noexcept {}

 protected:
  ~Driver() = default;
};

}  // namespace horolog::detail
