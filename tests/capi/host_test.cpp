// The ways to host a loop that need no descriptor.

#include "capi/recording_host.hpp"
#include "capi/rig.hpp"

namespace horolog::test::c {

TEST_CASE("timeout_ms and alive tell a host how long to wait") {
  const Rig rig(Kind::loop);
  Probe probe;
  CHECK(horolog_loop_timeout_ms(rig.loop) == -1);
  CHECK(!horolog_loop_alive(rig.loop));
  REQUIRE_OK(horolog_set_timeout(rig.scheduler, 5 * ms, Probe::run, &probe, nullptr, nullptr));
  while (horolog_loop_alive(rig.loop)) {
    const int timeout = horolog_loop_timeout_ms(rig.loop);
    REQUIRE(timeout >= 0);
    REQUIRE(timeout <= 6);
    std::this_thread::sleep_for(std::chrono::milliseconds(timeout));
    REQUIRE_OK(horolog_loop_poll(rig.loop, SIZE_MAX, nullptr));
  }
  CHECK(probe.runs == 1);
}

TEST_CASE("a host that waits on its timer must be able to hear of timers and posts") {
  const Rig rig(Kind::loop);
  const RecordingHost host;
  horolog_host deaf = host.callbacks;
  SUBCASE("timers") { deaf.on_next_poll_in = nullptr; }
  SUBCASE("posts") { deaf.on_posted = nullptr; }
  check_failure(horolog_loop_set_host(rig.loop, &deaf, HOROLOG_HOST_WAITS_ON_ITS_TIMER),
                HOROLOG_ERROR_ARGUMENT, "needs on_next_poll_in and on_posted");
}

TEST_CASE("a loop has one host at a time, which hears of its end") {
  RecordingHost first;
  RecordingHost other;
  Probe probe;
  Rig rig(Kind::loop);
  REQUIRE_OK(horolog_loop_set_host(rig.loop, &first.callbacks, HOROLOG_HOST_WAITS_ON_ITS_TIMER));
  check_failure(horolog_loop_set_host(rig.loop, &other.callbacks, HOROLOG_HOST_WAITS_ON_ITS_TIMER),
                HOROLOG_ERROR_STATE, "already has a host");
  REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, nullptr));
  horolog_loop_remove_host(rig.loop);
  REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, nullptr));
  CHECK(first.posts == 1);
  CHECK(other.posts == 0);

  REQUIRE_OK(horolog_loop_set_host(rig.loop, &other.callbacks, HOROLOG_HOST_WAITS_ON_ITS_TIMER));
  CHECK(other.pending == std::vector{true});
  rig.destroy();
  CHECK(first.loops_destroyed == 0);
  CHECK(other.loops_destroyed == 1);
}

TEST_CASE("a host that waits on its timer is told when to poll") {
  RecordingHost host;
  Probe probe;
  const Rig rig(Kind::loop);
  REQUIRE_OK(horolog_loop_set_host(rig.loop, &host.callbacks, HOROLOG_HOST_WAITS_ON_ITS_TIMER));
  horolog_id distant;
  REQUIRE_OK(horolog_set_timeout(rig.scheduler, hour, Probe::run, &probe, nullptr, &distant));
  CHECK(host.next_poll_in <= hour + ms);
  REQUIRE_OK(horolog_set_timeout(rig.scheduler, 5 * ms, Probe::run, &probe, nullptr, nullptr));
  while (probe.runs == 0) {
    REQUIRE(host.next_poll_in <= 6 * ms);
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::exchange(host.next_poll_in, HOROLOG_NEVER)));
    REQUIRE_OK(horolog_loop_poll(rig.loop, SIZE_MAX, nullptr));
  }
  CHECK(host.next_poll_in <= hour + ms);

  CHECK(horolog_clear(rig.scheduler, distant));
  std::thread([&] { REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, nullptr)); }).join();
  CHECK(host.posts >= 1);
  REQUIRE_OK(horolog_loop_poll(rig.loop, SIZE_MAX, nullptr));
  CHECK(probe.runs == 2);
  CHECK(host.next_poll_in == HOROLOG_NEVER);
}

}  // namespace horolog::test::c
