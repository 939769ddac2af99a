// Which backend serves each Wake and each clock, on the systems that have one mechanism.

#include <string>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "wake/parking_backend.hpp"
#include "wake/portable/native_backend.hpp"
#include "wake/portable/silent_alarm.hpp"

namespace horolog::wake {

std::unique_ptr<Backend> make_backend(Wake wake, ClockId clock) {
  if (wake != Wake::automatic && wake != all_mechanisms[0]) {
    os::throw_system_error(ENOTSUP, std::string("this system has no Wake::") + name_of(wake));
  }
  const bool is_served =
      clock == ClockId::monotonic || (clock == ClockId::boottime && os::monotonic_counts_suspend);
  if (!is_served) {
    os::throw_system_error(ENOTSUP, std::string("this system cannot follow ClockId::") + name_of(clock));
  }
  return make_native_backend();
}

std::unique_ptr<Backend> make_shard_backend() { return std::make_unique<WithSilentAlarm<ParkingBackend>>(); }

// Every clock that such a system serves is the monotonic one.
void park_on_clock(Parker& parker, ClockId /*clock*/, Nanos deadline) { parker.park_until(deadline); }

}  // namespace horolog::wake
