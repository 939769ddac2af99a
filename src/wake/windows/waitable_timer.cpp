// Every wait on Windows has a high-resolution waitable timer, so a driver sleeps as any other thread does.
// A console's control handler runs on a thread of its own, and may interrupt it like any other.

#include "os/error.hpp"
#include "os/windows/waitables.hpp"
#include "wake/parking_backend.hpp"
#include "wake/portable/native_backend.hpp"
#include "wake/portable/silent_alarm.hpp"

namespace horolog::wake {

std::unique_ptr<Backend> make_native_backend() {
  if (!os::Waitables()) {
    os::throw_system_error(ENOTSUP,
                           "no high-resolution waitable timer is to be had; they came with Windows 10 1803");
  }
  return std::make_unique<WithSilentAlarm<ParkingBackend>>();
}

}  // namespace horolog::wake
