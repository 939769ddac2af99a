// For systems that give no notice when the wall clock is set. This alarm never rings and says so, and the
// Sleeper then has its driver look at the clock in time.
#pragma once

#include "wake/backend.hpp"

namespace horolog::wake {

template <class Plain>
class WithSilentAlarm final : public Plain, WallAlarm {
 public:
  WallAlarm* open_wall_alarm() override { return this; }

 private:
  void ring_by(Nanos /*wall_time*/) override {}
  void switch_off() override {}
  [[nodiscard]] bool ringing() const noexcept override { return false; }
  [[nodiscard]] bool reports_steps() const noexcept override { return false; }
  [[nodiscard]] bool acknowledge() override { return false; }
};

}  // namespace horolog::wake
