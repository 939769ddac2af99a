// The driver of a Sim: it moves a virtual clock from deadline to deadline, and runs a turn at each.
// Threads:  advancing_ lets one thread move the clock at a time. It comes before the engine's mutex.
// Lifetime: each advance shares it with the Sim, because a callback may destroy that.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "sched/engine.hpp"
#include "sched/sim/seeds.hpp"
#include "sched/sim/sim_timeline.hpp"

namespace horolog::detail {

class SimDriver final : public std::enable_shared_from_this<SimDriver>, Driver {
 public:
  explicit SimDriver(const SimOptions& options);

  // Advances to the time that the function returns, which is called once it is this thread's turn. With
  // `never` the clock stays at the last deadline. With a parker it stops once that is unparked.
  void drive(const std::function<Nanos()>& choose_target, const wake::Parker* parker = nullptr);
  void set_wall(Nanos time);
  void settle();
  [[nodiscard]] Nanos next_deadline() noexcept;
  [[nodiscard]] bool alive() noexcept;

  // For SimThreads: one turn at the next deadline, with no settling. False if there is none.
  bool step_alone();

  // For a thread that takes no turns, and is about to wait on the clock.
  void before_blocking(Nanos deadline, const wake::Parker& parker);
  void close() noexcept;

  [[nodiscard]] std::shared_ptr<SimThread> add_thread();

  [[nodiscard]] Engine& engine() const noexcept { return *engine_; }
  [[nodiscard]] SimTimeline& clock() const noexcept { return static_cast<SimTimeline&>(engine_->timeline()); }

 private:
  [[nodiscard]] Nanos next_deadline(Nanos limit) noexcept;
  [[nodiscard]] bool has_work() noexcept;
  void run_turn_at(Nanos deadline, Guard& guard);

  Seeds seeds_;
  Engine::Ref engine_;
  const bool auto_advance_;
  std::mutex advancing_;
  Nanos previous_deadline_ = never;  // these two are guarded by advancing_
  std::size_t turns_at_that_deadline_ = 0;
};

}  // namespace horolog::detail
