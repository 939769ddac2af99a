// The two ends of a turn for a driver that the kernel wakes, which a Loop and a shard have in common.
// Both require the engine's Guard.
#pragma once

#include <optional>

#include "sched/engine.hpp"
#include "wake/sleeper.hpp"

namespace horolog::detail {

inline void begin_turn(Engine& engine, wake::Sleeper& sleeper) {
  if (sleeper.take_wall_step()) engine.wall_queue.follow_step(engine.timeline().wall_now());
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

// Driver::watch_wall_clock(), for both.
inline Nanos watch_wall_clock_with(wake::Sleeper& sleeper, std::optional<Nanos> wall_time) {
  sleeper.open_wall_alarm();
  return wall_time ? sleeper.watch_wall_clock(*wall_time) : never;
}

}  // namespace horolog::detail
