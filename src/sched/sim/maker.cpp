#include "sched/sim/maker.hpp"

#include <horolog/detail/no_fork.hpp>

#include "sched/before_timed_park.hpp"
#include "sched/sim/sim_driver.hpp"
#include "wake/turn_taker.hpp"

namespace horolog::detail {
namespace {

// A NoFork guards both, because a forked child never inherits that lock taken.
constinit List<Maker> makers;  // the oldest Sim's comes first
constinit std::uint64_t makers_numbered = 0;

// Unlike a thread's id, this number is never used again. It is zero until the thread makes a Sim.
constinit thread_local std::uint64_t this_makers_number = 0;

}  // namespace

void Maker::enrol(std::weak_ptr<SimDriver> sim) noexcept {
  const NoFork lock;
  if (this_makers_number == 0) this_makers_number = ++makers_numbered;
  sim_ = std::move(sim);
  thread_.store(this_makers_number);
  makers.push_back(*this);
  wake::before_park_of_this_thread() = &before_park;
  before_timed_park_of_this_thread() = &before_timed_park;
}

void Maker::withdraw() noexcept {
  const NoFork lock;
  thread_.store(nobody);
  unlist();
}

bool Maker::is_this_thread() const noexcept { return thread_.load() == this_makers_number; }

void Maker::note_user() noexcept {
  if (!is_this_thread()) thread_.store(nobody);
}

std::shared_ptr<SimDriver> Maker::newest_sim_of_this_thread() noexcept {
  std::weak_ptr<SimDriver> newest;
  {
    const NoFork lock;
    for (const Maker& maker : makers) {
      if (maker.is_this_thread()) newest = maker.sim_;
    }
  }
  std::shared_ptr<SimDriver> sim = newest.lock();
  if (sim == nullptr) {
    wake::before_park_of_this_thread() = nullptr;
    before_timed_park_of_this_thread() = nullptr;
  }
  return sim;
}

void Maker::before_park(wake::Parker& parker) {
  if (const auto sim = newest_sim_of_this_thread()) sim->before_blocking(never, parker);
}

void Maker::before_timed_park(wake::Parker& parker, const Timeline& real_clock, Nanos deadline) {
  if (const auto sim = newest_sim_of_this_thread()) sim->run_in_timed_wait(parker, real_clock, deadline);
}

}  // namespace horolog::detail
