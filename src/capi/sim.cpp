#include <memory>

#include <horolog/sim.hpp>

#include "capi/convert.hpp"

namespace capi = horolog::capi;

struct horolog_sim {
  horolog::Sim sim;
};

namespace horolog::capi {
namespace {

Sim& checked_sim(horolog_sim* handle) { return required(handle, "the sim is null")->sim; }

}  // namespace
}  // namespace horolog::capi

horolog_status horolog_sim_create(horolog_sim** sim) noexcept {
  return capi::create(sim, [] { return std::make_unique<horolog_sim>().release(); });
}

void horolog_sim_destroy(horolog_sim* sim) noexcept { delete sim; }

horolog_scheduler* horolog_sim_scheduler(horolog_sim* sim) noexcept {
  return sim != nullptr ? capi::handle_of(&sim->sim) : nullptr;
}

horolog_status horolog_sim_advance(horolog_sim* sim, horolog_nanos span) noexcept {
  return capi::status_of([&] { capi::checked_sim(sim).advance(capi::span_of(span)); });
}

horolog_status horolog_sim_advance_to(horolog_sim* sim, horolog_nanos time) noexcept {
  return capi::status_of([&] { capi::checked_sim(sim).advance_to(horolog::to_time_point(time)); });
}

horolog_status horolog_sim_jump(horolog_sim* sim, horolog_nanos span) noexcept {
  return capi::status_of([&] { capi::checked_sim(sim).jump(capi::span_of(span)); });
}

horolog_status horolog_sim_step(horolog_sim* sim, bool* stepped) noexcept {
  return capi::status_of(stepped, [&] { return capi::checked_sim(sim).step(); });
}

horolog_status horolog_sim_run(horolog_sim* sim) noexcept {
  return capi::status_of([&] { capi::checked_sim(sim).run(); });
}

bool horolog_sim_alive(const horolog_sim* sim) noexcept { return sim->sim.alive(); }

horolog_status horolog_sim_set_wall(horolog_sim* sim, horolog_nanos time) noexcept {
  return capi::status_of([&] { capi::checked_sim(sim).set_wall(capi::wall_instant_of(time)); });
}

horolog_nanos horolog_sim_next_deadline(const horolog_sim* sim) noexcept {
  return capi::nanos_or_never(sim->sim.next_deadline());
}
