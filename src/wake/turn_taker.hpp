// A thread that takes turns with others, as on a Sim, must hand its turn on instead of simply blocking. Such
// a thread installs one of these, and its Parkers then go through it.
#pragma once

#include <horolog/wake/parker.hpp>

namespace horolog::wake {

class TurnTaker {
 public:
  // Null for an ordinary thread.
  [[nodiscard]] static TurnTaker*& of_this_thread() noexcept;

  virtual void wait_for(Parker& parker, bool may_throw) = 0;
  virtual void offer_turn() noexcept = 0;

 protected:
  ~TurnTaker() = default;
};

}  // namespace horolog::wake
