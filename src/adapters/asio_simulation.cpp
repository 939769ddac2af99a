#include <horolog/adapters/detail/asio_simulation.hpp>

#include <horolog/sched/timeline.hpp>

namespace horolog::detail {
namespace {

constinit thread_local AsioSimulation* latest_simulation = nullptr;

}  // namespace

AsioSimulation::AsioSimulation(Sim& sim, std::shared_ptr<AsioWheel> wheel)
    : sim_(sim),
      clock_(sim.timeline().shared_from_this()),
      wheel_(std::move(wheel)),
      outer_(latest_simulation) {
  wheel_->follow(&sim);
  latest_simulation = this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory for a wheel, the pending waits could only be lost
AsioSimulation::~AsioSimulation() {
  AsioSimulation** link = &latest_simulation;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link != nullptr) *link = outer_;
  wheel_->follow(nullptr);
}

TimePoint AsioSimulation::now() noexcept {
  return latest_simulation != nullptr ? to_time_point(latest_simulation->clock_->now())
                                      : std::chrono::steady_clock::now();
}

bool AsioSimulation::advance_if_on(const Timeline& clock, Nanos time) {
  if (latest_simulation == nullptr || latest_simulation->clock_.get() != &clock) return false;
  latest_simulation->sim_.advance_to(to_time_point(time));
  return true;
}

Nanos AsioSimulation::time_after(Duration span) const noexcept {
  return earlier_of(deadline_after(clock_->now(), span.nanos()), never - 1);
}

// A handler may wake one of the Sim's Threads, and that may post another handler.
void AsioSimulation::step_until(Nanos end) {
  for (;;) {
    sim_.settle();
    if (run_ready_handlers()) continue;
    if (stopped() || (end == never && !sim_.alive())) return;
    const std::optional<TimePoint> next = sim_.next_deadline();
    if (!next || *next > to_time_point(end)) break;
    sim_.advance_to(*next);
  }
  if (end != never) sim_.advance_to(to_time_point(end));
}

}  // namespace horolog::detail
