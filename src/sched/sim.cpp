#include <horolog/sim.hpp>

#include "sched/sim_engine.hpp"

namespace horolog {
namespace {

using detail::SimEngine;

SimEngine& as_sim(detail::Engine* engine) noexcept { return static_cast<SimEngine&>(*engine); }

}  // namespace

Sim::Sim(SimOptions options)
    : engine_(new SimEngine(std::make_shared<detail::SimTimeline>(), options.auto_advance)) {
  open(&engine_, 1);
}

Sim::~Sim() { close(); }

void Sim::advance(Duration span) { as_sim(engine_).advance_by(span.nanos()); }

void Sim::advance_to(AnyTimePoint time) { as_sim(engine_).advance_to(earlier_of(time.nanos(), never - 1)); }

void Sim::jump(Duration span) { as_sim(engine_).jump_by(span.nanos()); }

void Sim::run() { as_sim(engine_).advance_to(never); }

void Sim::set_wall(AnyWallTime time) { as_sim(engine_).set_wall(time.nanos()); }

void Sim::wait_for_sleepers(std::size_t count) { as_sim(engine_).clock().wait_for_sleepers(count); }

}  // namespace horolog
