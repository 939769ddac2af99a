#include "sched/sim/sim_driver.hpp"

#include "sched/guard.hpp"

namespace horolog::detail {

SimDriver::SimDriver(bool auto_advance)
    : engine_(new Engine(*this, Engine::Threads::many, std::make_shared<SimTimeline>())),
      auto_advance_(auto_advance) {
  clock().driver.store(this);
}

// In a callback no other can run, so the wait passes as a stall, as it would on a Loop.
void SimDriver::before_blocking(Nanos deadline, const wake::Parker& parker) {
  if (!engine_->firing.is_driven_by_this_thread()) {
    if (auto_advance_) drive([&] { return deadline; }, &parker);
  } else if (deadline != never && deadline > clock().now() && !parker.unparked()) {
    if (!auto_advance_) throw_logic_error("a wait in a Sim's callback can end only with auto_advance");
    clock().move_to(deadline);
  }
}

void SimDriver::set_wall(Nanos time) {
  const auto step = [&] {
    clock().set_wall(time);
    engine_->wall_queue.follow_step(WallQueue::Clocks::of(clock()));
    return clock().now();
  };
  if (!engine_->firing.is_driven_by_this_thread()) return drive(step);
  const Guard guard(*engine_);
  step();  // the advance that is under way runs what this makes due
}

// The exact time of the next thing to happen, or `never` if that is after the limit. It may be in the past.
Nanos SimDriver::next_deadline(Nanos limit) noexcept {
  const Nanos other = earlier_of(clock().time_at_wall(engine_->wall_queue.first_deadline()),
                                 clock().first_sleepers_deadline());
  if (const queue::Node* const first = engine_->queue.wheel.due(earlier_of(limit, other)))
    return first->deadline();
  return other <= limit ? other : never;
}

void SimDriver::drive(const std::function<Nanos()>& choose_target, const wake::Parker* parker) {
  const std::shared_ptr<SimDriver> outlives_the_sim = shared_from_this();
  engine_->firing.refuse_reentry();
  const std::lock_guard advancing(advancing_);
  Guard guard(*engine_);
  const Firing::Driving driving(engine_->firing);

  constexpr std::size_t livelock_turns = 1'000'000;
  const Nanos target = later_of(choose_target(), clock().now());
  Nanos previous = never;
  std::size_t repeats = 0;
  while (!engine_->closed() && (parker == nullptr || !parker->unparked())) {
    const bool until_idle = target == never && parker == nullptr;
    if (until_idle && !engine_->has_referenced_timers() && clock().first_sleepers_deadline() == never) return;
    const Nanos deadline = next_deadline(target);
    if (deadline == never) {
      if (target != never) clock().move_to(target);
      engine_->read_turn_time();
      engine_->queue.wheel.advance(engine_->queue.turn_time);
      return;
    }
    repeats = std::exchange(previous, deadline) == deadline ? repeats + 1 : 0;
    if (repeats == livelock_turns)
      throw_logic_error("livelock: callbacks keep starting timers with no delay");
    if (deadline > clock().now()) ++engine_->stats.wakeups;
    clock().move_to(deadline);
    engine_->read_turn_time();
    engine_->run_due(guard, SIZE_MAX, nullptr);
  }
}

// It waits for a callback that another thread is running, as a Runtime does.
void SimDriver::close() noexcept {
  engine_->close();
  clock().driver.store(nullptr);
  if (!engine_->firing.is_driven_by_this_thread()) const std::lock_guard wait(advancing_);
  engine_->drop_pending();
}

}  // namespace horolog::detail
