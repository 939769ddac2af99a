#include <array>

#include "capi/rig.hpp"

namespace horolog::test::c {

TEST_CASE("the data of a timeout or a post is released once, after its run") {
  on_each_scheduler([](Rig& rig) {
    std::array<Probe, 2> probes;
    for (Probe& probe : probes) probe.on_release = [&] { CHECK(probe.runs == 1); };
    horolog_id id;
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, ms, Probe::run, &probes[0], Probe::release, &id));
    REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probes[1], Probe::release));
    rig.run();
    for (const Probe& probe : probes) CHECK(probe.releases == 1);
    CHECK(!horolog_clear(rig.scheduler, id));
    rig.destroy();
    for (const Probe& probe : probes) CHECK(probe.releases == 1);
  });
}

TEST_CASE("clear releases at once, and a stale, foreign or zeroed id is harmless") {
  on_each_scheduler([](Rig& rig) {
    const Rig other(Kind::sim);
    Probe probe;
    horolog_id stale;
    horolog_id fresh;
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, hour, Probe::run, &probe, Probe::release, &stale));
    CHECK(!horolog_clear(other.scheduler, stale));
    CHECK(!horolog_clear(rig.scheduler, horolog_id{}));
    CHECK(horolog_clear(rig.scheduler, stale));
    CHECK(probe.releases == 1);
    REQUIRE_OK(horolog_set_interval(rig.scheduler, hour, Probe::tick, &probe, nullptr, &fresh));
    CHECK(!horolog_clear(rig.scheduler, stale));
    CHECK(!horolog_ref(rig.scheduler, stale));
    CHECK(horolog_unref(rig.scheduler, fresh));
    rig.run();
    CHECK(horolog_ref(rig.scheduler, fresh));
    CHECK(horolog_clear(rig.scheduler, fresh));
    CHECK(probe.runs == 0);
    CHECK(probe.releases == 1);
  });
}

TEST_CASE("an interval that clears itself is released when its callback has returned") {
  on_each_scheduler([](Rig& rig) {
    horolog_id id;
    Probe probe;
    probe.on_run = [&] {
      if (probe.runs == 2) CHECK(horolog_clear(rig.scheduler, id));
      CHECK(probe.releases == 0);
    };
    const horolog_nanos began = horolog_now(rig.scheduler);
    REQUIRE_OK(horolog_set_interval(rig.scheduler, ms, Probe::tick, &probe, Probe::release, &id));
    rig.run();
    CHECK(probe.runs == 3);
    CHECK(probe.last_tick.due >= began + 3 * ms);
    CHECK(probe.releases == 1);
  });
}

TEST_CASE("destroying a scheduler releases what it drops, and what those releases set") {
  on_each_scheduler([](Rig& rig) {
    Probe late;
    Probe probe;
    probe.on_release = [&] {
      REQUIRE_OK(horolog_set_timeout(rig.scheduler, 0, Probe::run, &late, Probe::release, nullptr));
      REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &late, Probe::release));
    };
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, hour, Probe::run, &probe, Probe::release, nullptr));
    REQUIRE_OK(horolog_set_interval(rig.scheduler, hour, Probe::tick, &probe, Probe::release, nullptr));
    if (rig.runtime == nullptr) REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &probe, Probe::release));
    const int dropped = rig.runtime == nullptr ? 3 : 2;
    rig.destroy();
    CHECK(probe.releases == dropped);
    CHECK(late.releases == 2 * dropped);
    CHECK(probe.runs + late.runs == 0);
  });
}

TEST_CASE("a refused interval leaves its data with the caller") {
  on_each_scheduler([](Rig& rig) {
    Probe probe;
    horolog_id id;
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, hour, Probe::run, &probe, nullptr, &id));
    check_failure(horolog_set_interval(rig.scheduler, 0, Probe::tick, &probe, Probe::release, &id),
                  HOROLOG_ERROR_ARGUMENT, "must be positive");
    CHECK(!horolog_clear(rig.scheduler, id));
    rig.destroy();
    CHECK(probe.releases == 0);
  });
}

TEST_CASE("an id may lie in the data that a runtime is about to free") {
  struct Request {
    horolog_id id;
    std::atomic<int>* named;
  };
  const horolog_callback finish = [](void* data) {
    const auto* const request = static_cast<Request*>(data);
    if (request->id.private_words[0] != 0) ++*request->named;
    delete request;
  };
  const Rig rig(Kind::runtime);
  constexpr int rounds = 2000;
  std::atomic<int> named = 0;
  for (int at = 0; at < rounds; ++at) {
    auto* request = new Request{{}, &named};
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, 0, finish, request, nullptr, &request->id));
    request = new Request{{}, &named};
    REQUIRE_OK(horolog_set_timeout(rig.scheduler, 0, [](void*) {}, request, finish, &request->id));
  }
  rig.run();
  CHECK(named == 2 * rounds);
}

TEST_CASE("another thread's posts run in its order") {
  on_each_scheduler([](Rig& rig) {
    std::array<Probe, 100> probes;
    std::size_t next = 0;
    std::thread([&] {
      for (std::size_t at = 0; at < probes.size(); ++at) {
        probes[at].on_run = [&, at] { CHECK(next++ == at); };
        REQUIRE_OK(
            horolog_post(rig.scheduler, Probe::run, &probes[at], at % 2 == 0 ? Probe::release : nullptr));
      }
    }).join();
    rig.run();
    CHECK(next == probes.size());
  });
}

}  // namespace horolog::test::c
