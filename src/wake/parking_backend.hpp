// The timeout of a wait on an address, which on Linux is a futex. It needs no descriptor and no signal.
#pragma once

#include "wake/backend.hpp"

namespace horolog::wake {

class ParkingBackend : public Backend {
 public:
  void wait_until(Nanos deadline) override {
    parker_.park_in_real_time(deadline);
    if (parker_.unparked()) parker_.reset();
  }

  void interrupt() noexcept override { parker_.unpark(); }

  // Nothing is shared, but the parker may still record the parent's sleeping thread.
  void disown() noexcept override { parker_.unpark(); }

 private:
  Parker parker_;
};

}  // namespace horolog::wake
