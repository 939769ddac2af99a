// The Sim's driver: it moves a virtual clock from deadline to deadline, and runs a turn at each.
// Threads: advancing_ lets one thread move the clock at a time, and comes before lock_.
#pragma once

#include <memory>
#include <mutex>

#include "sched/engine.hpp"
#include "sched/sim_timeline.hpp"

namespace horolog::detail {

class SimEngine final : public Engine {
 public:
  SimEngine(std::shared_ptr<SimTimeline> timeline, bool auto_advance) noexcept;

  // With `never` the clock stays at the last deadline. With a parker it stops once that is unparked.
  void advance_to(Nanos target, const wake::Parker* parker = nullptr);
  void advance_by(Nanos span);
  void jump_by(Nanos span);
  void set_wall(Nanos time);

  [[nodiscard]] SimTimeline& clock() const noexcept { return static_cast<SimTimeline&>(timeline()); }

  void refuse_new_work() noexcept override;
  void stop_driving() noexcept override;

 private:
  ~SimEngine() override = default;

  template <class ChooseTarget>
  void drive(ChooseTarget choose_target, const wake::Parker* parker);
  [[nodiscard]] Nanos next_deadline(Nanos limit) noexcept;

  std::mutex advancing_;
};

}  // namespace horolog::detail
