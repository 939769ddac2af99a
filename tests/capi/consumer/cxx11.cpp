// A user of the C API in C++11, whose callbacks are lambdas.

#include <horolog/horolog.h>

static_assert(__cplusplus == 201103L, "horolog::c must not raise its user's standard");

int main() {
  horolog_sim* sim = nullptr;
  horolog_timer timer{};
  int fired = 0;
  const horolog_callback count = [](void* data) { ++*static_cast<int*>(data); };
  const bool failed = horolog_sim_create(&sim) != HOROLOG_OK ||
                      horolog_timer_init(&timer, horolog_sim_scheduler(sim), count, &fired) != HOROLOG_OK ||
                      horolog_timer_start(&timer, HOROLOG_HOUR, nullptr) != HOROLOG_OK ||
                      horolog_sim_run(sim) != HOROLOG_OK;
  horolog_timer_destroy(&timer);
  horolog_sim_destroy(sim);
  return !failed && fired == 1 ? 0 : 1;
}
