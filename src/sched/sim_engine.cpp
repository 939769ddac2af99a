#include "sched/sim_engine.hpp"

namespace horolog::detail {
namespace {

constexpr std::size_t livelock_turns = 1'000'000;

class Advancing {
 public:
  Advancing(SimTimeline& clock, std::mutex& mutex) : clock_(clock), guard_(mutex, std::defer_lock) {
    clock_.refuse_reentry();
    guard_.lock();
    clock_.advancing_thread.store(wake::this_thread_id());
  }
  Advancing(const Advancing&) = delete;
  Advancing& operator=(const Advancing&) = delete;
  ~Advancing() { clock_.advancing_thread.store(0); }

 private:
  SimTimeline& clock_;
  std::unique_lock<std::mutex> guard_;
};

}  // namespace

SimEngine::SimEngine(std::shared_ptr<SimTimeline> timeline, bool auto_advance) noexcept
    : Engine(Threads::many, std::move(timeline), 0) {
  if (auto_advance) clock().auto_advancer.store(this);
}

// The exact time of the next thing to happen, or `never` if that is after the limit. It may be in the past.
Nanos SimEngine::next_deadline(Nanos limit) noexcept {
  const Nanos other =
      earlier_of(clock().time_at_wall(wall_queue_.next_wake()), clock().first_sleepers_deadline());
  if (const queue::Node* const first = queue_.due(earlier_of(limit, other))) return first->deadline();
  return other <= limit ? other : never;
}

template <class ChooseTarget>
void SimEngine::drive(ChooseTarget choose_target, const wake::Parker* parker) {
  // A callback may destroy the Sim, and the engine must then last until advancing_ has been unlocked.
  attach();
  const std::unique_ptr<Engine, decltype([](Engine* engine) { engine->release(); })> share(this);
  const Advancing advancing(clock(), advancing_);
  Guard guard(*this);
  const Driving driving(*this);

  const Nanos target = choose_target();
  Nanos previous = never;
  std::size_t repeats = 0;
  while (!closed() && (parker == nullptr || !parker->unparked())) {
    const Nanos deadline = next_deadline(later_of(target, now()));
    if (deadline == never) {
      if (target != never) clock().move_to(target);
      read_turn_time();
      queue_.advance(turn_time());
      return;
    }
    repeats = std::exchange(previous, deadline) == deadline ? repeats + 1 : 0;
    if (repeats == livelock_turns)
      throw_logic_error("livelock: callbacks keep starting timers with no delay");
    if (deadline > now()) ++stats_.wakeups;
    clock().move_to(deadline);
    read_turn_time();
    run_due(guard, SIZE_MAX, nullptr);
  }
}

void SimEngine::advance_to(Nanos target, const wake::Parker* parker) {
  drive([&] { return target; }, parker);
}

void SimEngine::advance_by(Nanos span) {
  drive([&] { return earlier_of(deadline_after(now(), span), never - 1); }, nullptr);
}

void SimEngine::jump_by(Nanos span) {
  const auto move_first = [&] {
    clock().move_to(deadline_after(now(), span));
    return now();
  };
  drive(move_first, nullptr);
}

void SimEngine::set_wall(Nanos time) {
  const auto step_first = [&] {
    clock().set_wall(time);
    follow_wall_step();
    return now();
  };
  drive(step_first, nullptr);
}

void SimEngine::refuse_new_work() noexcept {
  Engine::refuse_new_work();
  clock().auto_advancer.store(nullptr);
}

// Waits for a callback that another thread is running, as a Runtime does.
void SimEngine::stop_driving() noexcept {
  if (clock().advancing_thread.load() == wake::this_thread_id()) return;
  const std::lock_guard wait(advancing_);
}

}  // namespace horolog::detail
