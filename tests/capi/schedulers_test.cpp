#include <horolog/sim.hpp>

#include "capi/rig.hpp"

namespace horolog::test::c {

TEST_CASE("a callback may destroy its scheduler") {
  on_each_scheduler([](Rig& rig) {
    Probe dropped;
    Probe probe{[&] { rig.destroy(); }};
    const bool has_threads = rig.runtime != nullptr;
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, hour, Probe::run, &dropped, Probe::release, nullptr));
    horolog_id id;  // asking for it keeps the callback from starting while this thread is in the scheduler
    REQUIRE_OK(horolog_set_interval(rig.scheduler, ms, Probe::tick, &probe, Probe::release, &id));
    if (!has_threads) rig.run();
    wait_until([&] { return probe.releases == 1; });
    CHECK(probe.runs == 1);
    CHECK(dropped.runs == 0);
    CHECK(dropped.releases == 1);
  });
}

TEST_CASE("a scheduler cannot be run from its own callback") {
  on_each_scheduler([](Rig& rig) {
    Probe probe{[&] { check_failure(rig.try_run(), HOROLOG_ERROR_STATE, "its own callback"); }};
    REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, nullptr));
    rig.run();
    CHECK(probe.runs == 1);
  });
}

TEST_CASE("a sim's clocks move as they are told") {
  const Rig rig(Kind::sim);
  Probe probe;
  CHECK(horolog_now(rig.scheduler) == 0);
  CHECK(horolog_wall_now(rig.scheduler) == 946'684'800 * second);
  CHECK(horolog_sim_next_deadline(rig.sim) == HOROLOG_NEVER);
  for (const horolog_nanos delay : {10, 20, 30}) {
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, delay, Probe::run, &probe, nullptr, nullptr));
  }
  CHECK(horolog_pending(rig.scheduler) == 3);
  CHECK(horolog_sim_next_deadline(rig.sim) == 10);
  bool stepped = false;
  REQUIRE_OK(horolog_sim_step(rig.sim, &stepped));
  CHECK(stepped);
  CHECK(horolog_now(rig.scheduler) == 10);
  REQUIRE_OK(horolog_sim_advance_to(rig.sim, 25));
  CHECK(probe.runs == 2);
  REQUIRE_OK(horolog_sim_jump(rig.sim, 12));
  REQUIRE_OK(horolog_sim_step(rig.sim, &stepped));
  CHECK(!stepped);
  REQUIRE_OK(horolog_sim_set_wall(rig.sim, hour));
  CHECK(horolog_wall_now(rig.scheduler) == hour);
  CHECK(horolog_now(rig.scheduler) == 37);

  CHECK(horolog_get_stats(rig.scheduler).wakeups == 2);
  CHECK(horolog_take_stats(rig.scheduler).max_lateness == 7);
  CHECK(horolog_get_stats(rig.scheduler).max_lateness == 0);
  CHECK(horolog_get_stats(rig.scheduler).fired == 3);
}

TEST_CASE("C code can use a scheduler that C++ made") {
  Sim sim;
  Scheduler& base = sim;
  Probe probe;
  REQUIRE_OK(horolog_set_timeout(reinterpret_cast<horolog_scheduler*>(&base), hour, Probe::run, &probe,
                                 nullptr, nullptr));
  sim.advance(1h);
  CHECK(probe.runs == 1);
}

TEST_CASE("each way to run a loop ends when it should") {
  const Rig rig(Kind::loop);
  Probe probe;
  for (int at = 0; at < 4; ++at) REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, nullptr));
  std::size_t ran = 0;
  REQUIRE_OK(horolog_loop_poll(rig.loop, 1, &ran));
  CHECK(ran == 1);
  REQUIRE_OK(horolog_loop_run_once(rig.loop, &ran));
  CHECK(ran == 3);

  const horolog_nanos began = horolog_now(rig.scheduler);
  REQUIRE_OK(horolog_loop_run_for(rig.loop, 2 * ms));
  CHECK(horolog_loop_turn_time(rig.loop) >= began + 2 * ms);
  const horolog_nanos end = horolog_now(rig.scheduler) + 2 * ms;
  REQUIRE_OK(horolog_loop_run_until(rig.loop, end));
  CHECK(horolog_now(rig.scheduler) >= end);

  std::atomic<bool> was_stopped = false;
  std::thread stopper([&] {
    std::this_thread::sleep_for(5ms);
    was_stopped = true;
    horolog_loop_stop(rig.loop);
  });
  REQUIRE_OK(horolog_loop_run_forever(rig.loop));
  CHECK(was_stopped);
  stopper.join();
}

TEST_CASE("a runtime takes its options") {
  std::atomic<std::size_t> started_shard = SIZE_MAX;
  horolog_runtime_options options{};
  options.shards = 3;
  options.data = &started_shard;
  options.on_thread_start = [](void* data, std::size_t shard) {
    *static_cast<std::atomic<std::size_t>*>(data) = shard;
  };
  horolog_runtime* runtime = nullptr;
  REQUIRE_OK(horolog_runtime_create(&options, &runtime));
  CHECK(horolog_runtime_shards(runtime) == 3);
  Probe probe{[&] { CHECK(started_shard < 3); }};
  REQUIRE_OK(horolog_post(horolog_runtime_scheduler(runtime), Probe::run, &probe, nullptr));
  REQUIRE_OK(horolog_runtime_wait_idle(runtime));
  CHECK(probe.runs == 1);
  horolog_runtime_destroy(runtime);
}

TEST_CASE("the global runtime survives being destroyed") {
  horolog_runtime* first = nullptr;
  horolog_runtime* again = nullptr;
  REQUIRE_OK(horolog_runtime_global(&first));
  horolog_runtime_destroy(first);
  REQUIRE_OK(horolog_runtime_global(&again));
  CHECK(first == again);
  Probe probe;
  REQUIRE_OK(horolog_post(horolog_runtime_scheduler(again), Probe::run, &probe, nullptr));
  REQUIRE_OK(horolog_runtime_wait_idle(again));
  CHECK(probe.runs == 1);
}

}  // namespace horolog::test::c
