// A descriptor that becomes readable at a wall-clock time, or when that clock is set. The kernel moves the
// alarm with the clock and reports each step, so nothing has to poll.
// Threads: one at a time, except for ringing().
#pragma once

#include <horolog/time/nanos.hpp>

#include "wake/descriptor.hpp"

namespace horolog::wake {

class WallAlarm {
 public:
  // Also for a forked child, which gets an alarm of its own with the same setting.
  void open();
  void close() noexcept { descriptor_.reset(); }

  [[nodiscard]] bool is_open() const noexcept { return descriptor_.is_open(); }
  [[nodiscard]] int fd() const noexcept { return descriptor_.get(); }

  // Rings by this time. With `never` it still reports steps.
  void ring_by(Nanos wall_time);

  void switch_off();

  [[nodiscard]] bool ringing() const noexcept;

  // Stops a ringing alarm. Returns whether the clock was set since the last call.
  [[nodiscard]] bool acknowledge();

 private:
  enum class State { off, armed, spent };

  void program(Nanos wall_time);

  Descriptor descriptor_;
  State state_ = State::off;
  Nanos armed_ = never;
  bool stepped_ = false;
};

}  // namespace horolog::wake
