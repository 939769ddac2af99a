// What AsioSim is, whatever the flavour of Asio. Its contract is in <horolog/adapters/asio.hpp>.
#pragma once

#include <chrono>
#include <memory>

#include <horolog/adapters/detail/asio_wheel.hpp>
#include <horolog/sim.hpp>

namespace horolog::detail {

class HOROLOG_EXPORT AsioSimulation {
 public:
  AsioSimulation(const AsioSimulation&) = delete;
  AsioSimulation& operator=(const AsioSimulation&) = delete;

  // The time of the latest one that this thread has made, or else the real time.
  [[nodiscard]] static TimePoint now() noexcept;

  // If that one is on this clock, advances it and returns true. Nobody else would, for a thread that blocks.
  static bool advance_if_on(const Timeline& clock, Nanos time);

 protected:
  AsioSimulation(Sim& sim, std::shared_ptr<AsioWheel> wheel);
  ~AsioSimulation();

  [[nodiscard]] Nanos time_after(Duration span) const noexcept;

  // With `never` the clock stays at the last deadline.
  void step_until(Nanos end);

 private:
  virtual bool run_ready_handlers() = 0;  // true if there were any
  [[nodiscard]] virtual bool stopped() const = 0;

  Sim& sim_;
  std::shared_ptr<Timeline> clock_;
  std::shared_ptr<AsioWheel> wheel_;
  AsioSimulation* outer_;  // the one that this thread made before
};

// As std::chrono::steady_clock, with the same time points, but it follows an AsioSim.
struct AsioClock : std::chrono::steady_clock {
  [[nodiscard]] static time_point now() noexcept { return AsioSimulation::now(); }
};

}  // namespace horolog::detail
