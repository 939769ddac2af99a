#include <array>
#include <cstring>
#include <vector>

#include "capi/rig.hpp"

namespace horolog::test::c {

TEST_CASE("a timer is never early, and timers fire in order") {
  on_each_scheduler([](Rig& rig) {
    constexpr std::array<horolog_nanos, 4> delays{3 * ms, ms, 3 * ms, 2 * ms};
    std::array<horolog_timer, 4> timers{};
    std::array<Probe, 4> probes;
    std::vector<std::size_t> order;
    Probe starter{[&] {
      const horolog_nanos began = horolog_now(rig.scheduler);
      for (std::size_t at = 0; at < timers.size(); ++at) {
        probes[at].on_run = [&, at, began] {
          CHECK(horolog_now(rig.scheduler) >= began + delays[at]);
          order.push_back(at);
        };
        REQUIRE_OK(horolog_timer_init(&timers[at], rig.scheduler, Probe::run, &probes[at]));
        REQUIRE_OK(horolog_timer_start_at(&timers[at], began + delays[at], nullptr));
      }
    }};
    REQUIRE_OK(horolog_post(rig.scheduler, Probe::run, &starter, nullptr));
    rig.run();
    CHECK(order == std::vector<std::size_t>{1, 3, 0, 2});
    for (horolog_timer& timer : timers) horolog_timer_destroy(&timer);
  });
}

TEST_CASE("a timer says which starts it cancels, and any delay is safe") {
  on_each_scheduler([](Rig& rig) {
    Probe probe;
    horolog_timer timer;
    std::memset(&timer, 0xa5, sizeof timer);
    REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
    CHECK(!horolog_timer_pending(&timer));
    bool replaced = true;
    REQUIRE_OK(horolog_timer_start(&timer, HOROLOG_NEVER, &replaced));
    CHECK(!replaced);
    CHECK(horolog_timer_pending(&timer));
    REQUIRE_OK(horolog_timer_start_at(&timer, HOROLOG_NEVER, &replaced));
    CHECK(replaced);
    CHECK(horolog_timer_stop(&timer));
    CHECK(!horolog_timer_stop(&timer));
    REQUIRE_OK(horolog_timer_start(&timer, INT64_MIN, nullptr));
    rig.run();
    REQUIRE_OK(horolog_timer_start_at(&timer, INT64_MIN, nullptr));
    rig.run();
    CHECK(probe.runs == 2);
    horolog_timer_destroy(&timer);
  });
}

TEST_CASE("a timer tells its deadline, and slack rounds that up") {
  const Rig rig(Kind::sim);
  Probe probe;
  horolog_timer timer;
  REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
  CHECK(horolog_timer_deadline(&timer) == HOROLOG_NEVER);
  CHECK(horolog_timer_remaining(&timer) == HOROLOG_NEVER);
  REQUIRE_OK(horolog_timer_start_with_slack(&timer, 1000, 512, nullptr));
  REQUIRE_OK(horolog_sim_advance(rig.sim, 1000));
  CHECK(horolog_timer_deadline(&timer) == 1024);
  CHECK(horolog_timer_remaining(&timer) == 24);
  CHECK(horolog_timer_stop_and_wait(&timer));
  horolog_timer_destroy(&timer);
}

TEST_CASE("unreferenced timers and tickers keep nothing going") {
  const Rig rig(Kind::sim);
  Probe probe;
  horolog_timer timer;
  horolog_ticker ticker;
  REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
  REQUIRE_OK(horolog_ticker_init(&ticker, rig.scheduler, Probe::tick, &probe, HOROLOG_MISSED_SKIP));
  REQUIRE_OK(horolog_timer_start(&timer, hour, nullptr));
  REQUIRE_OK(horolog_ticker_start(&ticker, hour, nullptr));
  horolog_timer_unref(&timer);
  horolog_ticker_unref(&ticker);
  CHECK(!horolog_sim_alive(rig.sim));
  horolog_ticker_ref(&ticker);
  CHECK(horolog_sim_alive(rig.sim));
  CHECK(horolog_ticker_stop_and_wait(&ticker));
  horolog_timer_ref(&timer);
  rig.run();
  CHECK(probe.runs == 1);
  horolog_timer_destroy(&timer);
  horolog_ticker_destroy(&ticker);
}

TEST_CASE("each policy of a ticker takes a stall in its own way") {
  struct Case {
    horolog_missed policy;
    int runs;
    horolog_tick last;
    horolog_nanos next;
  };
  for (const Case& expected :
       {Case{HOROLOG_MISSED_SKIP, 1, {30, 2}, 40}, Case{HOROLOG_MISSED_BURST, 3, {30, 0}, 40},
        Case{HOROLOG_MISSED_DELAY, 1, {10, 2}, 45}}) {
    const Rig rig(Kind::sim);
    Probe probe;
    horolog_ticker ticker;
    REQUIRE_OK(horolog_ticker_init(&ticker, rig.scheduler, Probe::tick, &probe, expected.policy));
    REQUIRE_OK(horolog_ticker_start(&ticker, 10, nullptr));
    REQUIRE_OK(horolog_sim_jump(rig.sim, 35));
    CHECK(probe.runs == expected.runs);
    CHECK(probe.last_tick.due == expected.last.due);
    CHECK(probe.last_tick.missed == expected.last.missed);
    CHECK(horolog_ticker_deadline(&ticker) == expected.next);
    CHECK(horolog_ticker_remaining(&ticker) == expected.next - 35);
    horolog_ticker_destroy(&ticker);
  }
}

TEST_CASE("a ticker keeps its phase, even through a refused start") {
  const Rig rig(Kind::sim);
  Probe probe;
  horolog_ticker ticker;
  bool replaced = true;
  REQUIRE_OK(horolog_ticker_init(&ticker, rig.scheduler, Probe::tick, &probe, HOROLOG_MISSED_SKIP));
  REQUIRE_OK(horolog_ticker_start_at(&ticker, 7, second, &replaced));
  CHECK(!replaced);
  check_failure(horolog_ticker_start(&ticker, 0, nullptr), HOROLOG_ERROR_ARGUMENT, "must be positive");
  REQUIRE_OK(horolog_sim_advance(rig.sim, 100 * second));
  CHECK(probe.runs == 100);
  CHECK(probe.last_tick.due == 99 * second + 7);
  REQUIRE_OK(horolog_ticker_start(&ticker, second, &replaced));
  CHECK(replaced);
  CHECK(horolog_ticker_pending(&ticker));
  CHECK(horolog_ticker_stop(&ticker));
  CHECK(!horolog_ticker_pending(&ticker));
  horolog_ticker_destroy(&ticker);
}

TEST_CASE("a callback may destroy and free its own timer or ticker") {
  on_each_scheduler([](Rig& rig) {
    auto* const timer = new horolog_timer;
    auto* const ticker = new horolog_ticker;
    Probe ends_timer{[&] {
      horolog_timer_destroy(timer);
      delete timer;
    }};
    Probe ends_ticker{[&] {
      horolog_ticker_destroy(ticker);
      delete ticker;
    }};
    REQUIRE_OK(horolog_timer_init(timer, rig.scheduler, Probe::run, &ends_timer));
    REQUIRE_OK(horolog_ticker_init(ticker, rig.scheduler, Probe::tick, &ends_ticker, HOROLOG_MISSED_BURST));
    REQUIRE_OK(horolog_timer_start(timer, 0, nullptr));
    REQUIRE_OK(horolog_ticker_start(ticker, 1, nullptr));
    rig.run();
    CHECK(ends_timer.runs == 1);
    CHECK(ends_ticker.runs == 1);
  });
}

TEST_CASE("a callback may make a new timer where its own was") {
  on_each_scheduler([](Rig& rig) {
    horolog_timer timer;
    Probe successor;
    Probe first{[&] {
      horolog_timer_destroy(&timer);
      REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &successor));
      REQUIRE_OK(horolog_timer_start(&timer, 0, nullptr));
    }};
    REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &first));
    REQUIRE_OK(horolog_timer_start(&timer, 0, nullptr));
    rig.run();
    CHECK(first.runs == 1);
    CHECK(successor.runs == 1);
    horolog_timer_destroy(&timer);
  });
}

TEST_CASE("a timer that outlives its scheduler is idle") {
  on_each_scheduler([](Rig& rig) {
    Probe probe;
    horolog_timer timer;
    REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
    REQUIRE_OK(horolog_timer_start(&timer, hour, nullptr));
    rig.destroy();
    CHECK(!horolog_timer_pending(&timer));
    REQUIRE_OK(horolog_timer_start(&timer, 0, nullptr));
    CHECK(!horolog_timer_stop(&timer));
    horolog_timer_destroy(&timer);
    CHECK(probe.runs == 0);
  });
}

TEST_CASE("destroy and stop_and_wait outlast a callback that restarts its timer") {
  for (const bool destroys : {false, true}) {
    const Rig rig(Kind::runtime);
    horolog_timer timer;
    std::atomic<bool> has_begun = false;
    Probe probe{[&] {
      has_begun = true;
      std::this_thread::sleep_for(20ms);
      REQUIRE_OK(horolog_timer_start(&timer, hour, nullptr));
    }};
    REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
    REQUIRE_OK(horolog_timer_start(&timer, 0, nullptr));
    wait_until([&] { return has_begun.load(); });
    if (destroys) {
      horolog_timer_destroy(&timer);
    } else {
      CHECK(horolog_timer_stop_and_wait(&timer));
    }
    CHECK(probe.runs == 1);
    CHECK(horolog_pending(rig.scheduler) == 0);
    horolog_timer_destroy(&timer);
  }
}

TEST_CASE("every start of a contended timer is accounted for") {
  const Rig rig(Kind::runtime);
  constexpr int starts = 5000;
  Probe probe;
  horolog_timer timer;
  std::atomic<int> cancelled = 0;
  REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, &probe));
  const auto contend = [&] {
    for (int at = 0; at < starts; ++at) {
      bool replaced = false;
      if (horolog_timer_start(&timer, at % 100, &replaced) == HOROLOG_OK && replaced) ++cancelled;
      if (at % 3 == 0 && horolog_timer_stop(&timer)) ++cancelled;
    }
  };
  std::thread other(contend);
  contend();
  other.join();
  rig.run();
  CHECK(probe.runs + cancelled == 2 * starts);
  horolog_timer_destroy(&timer);
}

TEST_CASE("a timer is inert when zeroed, destroyed or refused") {
  const Rig rig(Kind::sim);
  horolog_timer timer{};
  SUBCASE("zeroed") {}
  SUBCASE("destroyed") {
    REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, nullptr));
    REQUIRE_OK(horolog_timer_start(&timer, 0, nullptr));
    horolog_timer_destroy(&timer);
  }
  SUBCASE("refused") {
    std::memset(&timer, 0xa5, sizeof timer);
    check_failure(horolog_timer_init(&timer, rig.scheduler, nullptr, nullptr), HOROLOG_ERROR_ARGUMENT,
                  "null");
  }
  bool replaced = true;
  check_failure(horolog_timer_start(&timer, 0, &replaced), HOROLOG_ERROR_STATE, "not initialised");
  CHECK(!replaced);
  horolog_timer_unref(&timer);
  horolog_timer_ref(&timer);
  CHECK(!horolog_timer_stop(&timer));
  CHECK(!horolog_timer_stop_and_wait(&timer));
  CHECK(!horolog_timer_pending(&timer));
  CHECK(horolog_timer_deadline(&timer) == HOROLOG_NEVER);
  CHECK(horolog_timer_remaining(&timer) == HOROLOG_NEVER);
  horolog_timer_destroy(&timer);
  CHECK(horolog_pending(rig.scheduler) == 0);
}

TEST_CASE("a copy of a timer cannot be started") {
  const Rig rig(Kind::sim);
  horolog_timer timer;
  REQUIRE_OK(horolog_timer_init(&timer, rig.scheduler, Probe::run, nullptr));
  horolog_timer copy = timer;
  check_failure(horolog_timer_start(&copy, 0, nullptr), HOROLOG_ERROR_STATE, "moved or copied");
  horolog_timer_destroy(&timer);
}

}  // namespace horolog::test::c
