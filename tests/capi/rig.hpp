// What the tests of the C API share: one body on all three schedulers, and callbacks made from lambdas.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include <horolog/horolog.h>

#include "support/test.hpp"

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == HOROLOG_OK, std::string(horolog_last_error()))

namespace horolog::test::c {

inline constexpr horolog_nanos ms = HOROLOG_MILLISECOND;
inline constexpr horolog_nanos second = HOROLOG_SECOND;
inline constexpr horolog_nanos hour = HOROLOG_HOUR;

enum class Kind { sim, loop, runtime };

class Rig {
 public:
  explicit Rig(Kind kind) {
    const horolog_runtime_options one_shard = [] {
      horolog_runtime_options options{};
      options.shards = 1;
      return options;
    }();
    switch (kind) {
      case Kind::sim:
        REQUIRE_OK(horolog_sim_create(&sim));
        scheduler = horolog_sim_scheduler(sim);
        break;
      case Kind::loop:
        REQUIRE_OK(horolog_loop_create(nullptr, &loop));
        scheduler = horolog_loop_scheduler(loop);
        break;
      case Kind::runtime:
        REQUIRE_OK(horolog_runtime_create(&one_shard, &runtime));
        scheduler = horolog_runtime_scheduler(runtime);
        break;
    }
  }

  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { destroy(); }

  // Until nothing keeps it going.
  [[nodiscard]] horolog_status try_run() const {
    if (sim != nullptr) return horolog_sim_run(sim);
    return loop != nullptr ? horolog_loop_run(loop) : horolog_runtime_wait_idle(runtime);
  }

  void run() const { REQUIRE_OK(try_run()); }

  void destroy() {
    horolog_sim_destroy(std::exchange(sim, nullptr));
    horolog_loop_destroy(std::exchange(loop, nullptr));
    horolog_runtime_destroy(std::exchange(runtime, nullptr));
  }

  horolog_sim* sim = nullptr;
  horolog_loop* loop = nullptr;
  horolog_runtime* runtime = nullptr;
  horolog_scheduler* scheduler = nullptr;
};

inline void on_each_scheduler(const std::function<void(Rig&)>& body) {
  for (const Kind kind : {Kind::sim, Kind::loop, Kind::runtime}) {
    CAPTURE(static_cast<int>(kind));
    Rig rig(kind);
    body(rig);
  }
}

// The data of a callback. It counts the runs and the releases, and does what a test asks in each.
struct Probe {
  static void run(void* data) {
    auto& self = *static_cast<Probe*>(data);
    if (self.on_run) self.on_run();
    ++self.runs;
  }

  static void tick(void* data, horolog_tick tick) {
    static_cast<Probe*>(data)->last_tick = tick;
    run(data);
  }

  static void release(void* data) {
    auto& self = *static_cast<Probe*>(data);
    if (self.on_release) self.on_release();
    ++self.releases;
  }

  std::function<void()> on_run{};
  std::function<void()> on_release{};
  horolog_tick last_tick{};
  std::atomic<int> runs{0};
  std::atomic<int> releases{0};
};

// CTest's time limit ends a wait that would never end.
inline void wait_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(100us);
}

inline void check_failure(horolog_status status, horolog_status expected, const std::string& cause) {
  const std::string message = horolog_last_error();
  CAPTURE(message);
  CAPTURE(cause);
  CHECK(status == expected);
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace horolog::test::c
