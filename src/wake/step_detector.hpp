// Notices that the wall clock has been set, where the system does not say so.
#pragma once

#include <utility>

#include "os/clock.hpp"

namespace horolog::wake {

// Gradual adjustment moves the wall clock and the monotonic one alike, so only a step or a suspend changes
// the distance between them.
class StepDetector {
 public:
  // Whether that distance has changed since the previous call.
  bool stepped() noexcept {
    constexpr Nanos tolerance = os::wall_clock_wander;
    const Nanos before = os::read_clock(ClockId::monotonic);
    const Nanos wall = os::read_wall_clock();
    const Nanos after = os::read_clock(ClockId::monotonic);
    const Distance previous = std::exchange(distance_, {.least = wall - after, .most = wall - before});
    return distance_.least > previous.most + tolerance || distance_.most < previous.least - tolerance;
  }

 private:
  // A range, because the thread may be preempted between its readings.
  struct Distance {
    Nanos least;
    Nanos most;
  };

  Distance distance_{};
};

}  // namespace horolog::wake
