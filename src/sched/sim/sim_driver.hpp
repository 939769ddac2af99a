// The driver of a Sim: it moves a virtual clock from deadline to deadline, and runs a turn at each.
// Threads:  advancing_ lets one thread move the clock at a time. It comes before the engine's mutex.
// Lifetime: each advance shares it with the Sim, because a callback may destroy that.
#pragma once

#include <memory>
#include <mutex>

#include "sched/engine.hpp"
#include "sched/sim/sim_timeline.hpp"

namespace horolog::detail {

class SimDriver final : public std::enable_shared_from_this<SimDriver>, Driver {
 public:
  explicit SimDriver(bool auto_advance);

  // With `never` the clock stays at the last deadline. With a parker it stops once that is unparked.
  void advance_to(Nanos target, const wake::Parker* parker = nullptr);
  void advance_by(Nanos span);
  void jump_by(Nanos span);
  void set_wall(Nanos time);
  void close() noexcept;

  [[nodiscard]] Engine& engine() const noexcept { return *engine_; }
  [[nodiscard]] SimTimeline& clock() const noexcept { return static_cast<SimTimeline&>(engine_->timeline()); }

 private:
  template <class ChooseTarget>
  void drive(ChooseTarget choose_target, const wake::Parker* parker);
  [[nodiscard]] Nanos next_deadline(Nanos limit) noexcept;

  Engine::Ref engine_;
  std::mutex advancing_;
};

}  // namespace horolog::detail
