// Virtual time on the real engine: the clock moves only when you move it.
// Timing:  now() starts at TimePoint(), and wall_now() at 2000-01-01T00:00:00Z.
// Threads: thread-safe. Callbacks run in the thread that advances, and advancing threads take turns.
// Errors:  an exception from a callback leaves the clock at that callback's time, with every timer intact.
//          Advancing a Sim from its own callback throws std::logic_error. So does a livelock, which is a
//          million turns in a row for one instant. A wait in a callback passes as a stall with auto_advance,
//          and throws without.
// Lifetime: wake its sleepers before you destroy it. After that only a stop token or a message can.
//
//   horolog::Sim sim;
//   Cache cache(sim);
//   sim.advance(1h);
#pragma once

#include <cstddef>
#include <memory>

#include <horolog/scheduler.hpp>

namespace horolog {
namespace detail {
class SimDriver;
}

struct SimOptions {
  bool auto_advance = false;  // for single-threaded tests: a blocking wait advances the clock itself
};

class HOROLOG_EXPORT Sim : public Scheduler {
 public:
  explicit Sim(SimOptions options = {});
  ~Sim() override;

  // Steps through each deadline, new ones too: a callback sees now() == its deadline.
  void advance(Duration span);
  void advance_to(AnyTimePoint time);

  // Moves first, then runs what is due: a stall or a suspend.
  void jump(Duration span);

  // Advances until nothing can fire, or only unreferenced timers. With any other ticker that is never.
  void run();

  // Steps the wall clock alone, then runs what that made due. From a callback, that runs after it.
  void set_wall(AnyWallTime time);

  // Blocks until that many threads wait for a deadline here, even one that is never. Advancing wakes them,
  // and goes on without them.
  void wait_for_sleepers(std::size_t count);

 private:
  std::shared_ptr<detail::SimDriver> driver_;
  detail::Engine* engine_;
};

}  // namespace horolog
