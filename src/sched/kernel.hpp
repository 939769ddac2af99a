// What a Loop and a shard have in common: the kernel's clocks, and the two ends of a turn that the kernel
// wakes.
#pragma once

#include "sched/engine.hpp"
#include "wake/sleeper.hpp"

namespace horolog::detail {

[[nodiscard]] std::shared_ptr<Timeline> make_kernel_timeline(ClockId clock);

inline void begin_turn(Engine& engine, wake::Sleeper& sleeper) {
  if (sleeper.take_wall_step()) engine.wall_queue.follow_step(WallQueue::Clocks::of(engine.timeline()));
  engine.read_turn_time();
}

// Sets the wall alarm, and returns the time until which the driver may sleep.
[[nodiscard]] inline Nanos prepare_to_sleep(Engine& engine, wake::Sleeper& sleeper) {
  sleeper.ensure_open();
  if (engine.wall_queue.empty()) {
    sleeper.stop_watching_wall_clock();
    return engine.queue.wheel.next_wake();
  }
  const Nanos wall_deadline = engine.wall_queue.first_deadline();
  if (wall_deadline <= engine.timeline().wall_now()) return engine.queue.turn_time;
  return earlier_of(sleeper.watch_wall_clock(wall_deadline), engine.queue.wheel.next_wake());
}

}  // namespace horolog::detail
