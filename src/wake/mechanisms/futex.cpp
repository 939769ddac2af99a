// The timeout of a futex wait. It needs no descriptor and no signal.

#include <horolog/wake/parker.hpp>

#include "wake/mechanisms/mechanisms.hpp"

namespace horolog::wake {
namespace {

class FutexWaker final : public Waker {
 public:
  void wait_until(Nanos deadline) override {
    parker_.park_until(deadline);
    if (parker_.unparked()) parker_.reset();
  }

  void interrupt() noexcept override { parker_.unpark(); }

  // Nothing is shared, but the parker may still record the parent's sleeping thread.
  void reopen() override { parker_.unpark(); }

 private:
  Parker parker_;
};

}  // namespace

std::unique_ptr<Waker> make_futex_waker(ClockId /*clock*/) { return std::make_unique<FutexWaker>(); }

}  // namespace horolog::wake
