#include "sched/sim/sim_driver.hpp"

#include "sched/guard.hpp"

namespace horolog::detail {
namespace {

constexpr std::size_t livelock_turns = 1'000'000;

class Advancing {
 public:
  Advancing(SimTimeline& clock, std::mutex& mutex) : clock_(clock), guard_(mutex, std::defer_lock) {
    clock_.refuse_reentry();
    guard_.lock();
    clock_.advancing_thread.store(this_thread_id());
  }
  Advancing(const Advancing&) = delete;
  Advancing& operator=(const Advancing&) = delete;
  ~Advancing() { clock_.advancing_thread.store(0); }

 private:
  SimTimeline& clock_;
  std::unique_lock<std::mutex> guard_;
};

}  // namespace

SimDriver::SimDriver(bool auto_advance)
    : engine_(Engine::make(*this, Engine::Threads::many, std::make_shared<SimTimeline>(), false)) {
  if (auto_advance) clock().auto_advancer.store(this);
}

// The exact time of the next thing to happen, or `never` if that is after the limit. It may be in the past.
Nanos SimDriver::next_deadline(Nanos limit) noexcept {
  const Nanos other = earlier_of(clock().time_at_wall(engine_->wall_queue.first_deadline()),
                                 clock().first_sleepers_deadline());
  if (const queue::Node* const first = engine_->queue.wheel.due(earlier_of(limit, other)))
    return first->deadline();
  return other <= limit ? other : never;
}

template <class ChooseTarget>
void SimDriver::drive(ChooseTarget choose_target, const wake::Parker* parker) {
  const std::shared_ptr<SimDriver> outlives_the_sim = shared_from_this();
  const Advancing advancing(clock(), advancing_);
  Guard guard(*engine_);
  const Firing::Driving driving(engine_->firing);

  const Nanos target = choose_target();
  Nanos previous = never;
  std::size_t repeats = 0;
  while (!engine_->closed() && (parker == nullptr || !parker->unparked())) {
    const Nanos deadline = next_deadline(later_of(target, clock().now()));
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

void SimDriver::advance_to(Nanos target, const wake::Parker* parker) {
  drive([&] { return target; }, parker);
}

void SimDriver::advance_by(Nanos span) {
  drive([&] { return earlier_of(deadline_after(clock().now(), span), never - 1); }, nullptr);
}

void SimDriver::jump_by(Nanos span) {
  const auto move_first = [&] {
    clock().move_to(deadline_after(clock().now(), span));
    return clock().now();
  };
  drive(move_first, nullptr);
}

void SimDriver::set_wall(Nanos time) {
  const auto step_first = [&] {
    clock().set_wall(time);
    engine_->wall_queue.follow_step(clock().wall_now());
    return clock().now();
  };
  drive(step_first, nullptr);
}

// It waits for a callback that another thread is running, as a Runtime does.
void SimDriver::close() noexcept {
  engine_->close();
  clock().auto_advancer.store(nullptr);
  if (clock().advancing_thread.load() != this_thread_id()) const std::lock_guard wait(advancing_);
  engine_->drop_pending();
}

}  // namespace horolog::detail
