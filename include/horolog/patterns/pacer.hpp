// Paces a frame loop: wait() blocks until the next tick of a period.
// Timing:   tick n is due n periods after construction, however long the frames take, and is never early.
//           After a stall the Missed policy decides. It sleeps, then spins the last stretch.
// Threads:  one at a time, and not necessarily the scheduler's. A waiting thread drives no Loop meanwhile.
// Lifetime: it uses only the scheduler's clock, and may outlive a Loop or a Runtime.
//
//   horolog::Pacer pacer(std::chrono::duration<double>(1.0 / 60));
//   while (running) draw(pacer.wait().due);
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <memory>
#include <optional>

#include <horolog/deadline_token.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {

struct PacerOptions {
  Missed missed = Missed::skip;
  Duration spin = std::chrono::microseconds(100);  // how long before each tick to spin; a Sim never spins
};

class HOROLOG_EXPORT Pacer {
 public:
  // A period that is not positive throws std::invalid_argument.
  Pacer(Scheduler& scheduler, Duration period, PacerOptions options = {});

  // On the monotonic clock.
  explicit Pacer(Duration period, PacerOptions options = {});

  // Returns at once if a tick is due already.
  Tick wait();

  // Empty if a stop was requested. The tick is then kept for the next wait.
  std::optional<Tick> wait(const DeadlineToken& stop);

  // Begins a new phase, with the next tick one period from now: after a pause, or for a new frame rate.
  void reset() noexcept;
  void reset(Duration period);

  // When the next tick is due, which is how long the present frame may take.
  [[nodiscard]] TimePoint deadline() const noexcept { return to_time_point(cadence_.due); }
  [[nodiscard]] std::chrono::nanoseconds period() const noexcept {
    return std::chrono::nanoseconds(cadence_.period);
  }

 private:
  Pacer(Timeline& timeline, Duration period, PacerOptions options);

  std::shared_ptr<Timeline> timeline_;
  Cadence cadence_;
  Nanos spin_;
};

}  // namespace horolog

#endif
