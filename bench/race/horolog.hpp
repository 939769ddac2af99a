// horolog as a contender, on any of its schedulers.
#pragma once

#include <horolog/timer.hpp>

#include "race/harness.hpp"

namespace bench {

template <class Scheduler>
struct Horolog {
  explicit Horolog(auto... options) : scheduler(options...) {}

  struct Timer : horolog::Timer {
    explicit Timer(Horolog& owner) : horolog::Timer(owner.scheduler, [] { fired(); }) {}
  };

  void start(Timer& timer, Ns delay) { timer.start(delay); }
  void restart(Timer& timer, Ns delay) { timer.start(delay); }
  void stop(Timer& timer) { timer.stop(); }

  Scheduler scheduler;
};

}  // namespace bench
