// How long before a deadline to be woken. The kernel is always some tens of microseconds late, so this learns
// the part of that which can be counted on. A wait that ends early after all is spun out.
// Cost: the head start grows by at most `step` with each wait, and shrinks by whatever had to be spun. So the
//       spinning averages at most `step` a wait, where the sleep itself takes some 20 us of CPU time.
#pragma once

#include <algorithm>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

class HeadStart {
 public:
  static constexpr Nanos step = 1000;
  static constexpr Nanos greatest = 100'000;

  [[nodiscard]] Nanos amount() const noexcept { return amount_; }

  // From how long after its deadline a sleep ended; negative if before.
  void learn(Nanos lateness) noexcept {
    amount_ = std::clamp(amount_ + earlier_of(lateness, step), Nanos{0}, greatest);
  }

 private:
  Nanos amount_ = 0;
};

}  // namespace horolog::wake
