// The head start that a driver takes on its deadlines.

#include "wake/sleeper.hpp"

#include <random>

#include "os/clock.hpp"
#include "os/parking.hpp"
#include "support/test.hpp"

namespace horolog::wake {
namespace {

// In virtual time: the kernel is `delay` late. Returns how late the wait ends; negative if it must be spun
// out.
Nanos wait_with(HeadStart& head_start, Nanos delay) {
  const Nanos lateness = delay - head_start.amount();
  head_start.learn(lateness);
  return lateness;
}

TEST_CASE("the head start makes up for a steady delay and is given up at once when that ends") {
  HeadStart head_start;
  CHECK(wait_with(head_start, 40'500) == 40'500);
  for (Nanos wait = 0; wait < 40'500 / HeadStart::step; ++wait) CHECK(wait_with(head_start, 40'500) > 0);
  CHECK(wait_with(head_start, 40'500) == 0);
  CHECK(wait_with(head_start, 3000) == -37'500);
  CHECK(wait_with(head_start, 3000) == 0);
}

TEST_CASE("long stalls do not make the head start long") {
  HeadStart head_start;
  wait_with(head_start, never);
  CHECK(head_start.amount() == HeadStart::step);
  for (int wait = 0; wait < 1000; ++wait) wait_with(head_start, 5'000'000);
  CHECK(head_start.amount() == HeadStart::greatest);
}

TEST_CASE("the head start spins at most one step a wait on average whatever the delays") {
  std::mt19937_64 random(1);
  for (const std::uint64_t spread : {3000U, 50'000U, 5'000'000U}) {
    HeadStart head_start;
    Nanos spun = 0;
    for (Nanos waits = 1; waits <= 5000; ++waits) {
      const Nanos delay = waits % 300 == 0 ? 0 : static_cast<Nanos>(random() % spread);
      spun += later_of(-wait_with(head_start, delay), 0);
      REQUIRE(spun <= waits * HeadStart::step);
    }
    CHECK(spun > 0);
  }
}

// Late by as much as it is told, and not at all otherwise.
struct TardyBackend final : Backend {
  void wait_until(Nanos deadline) override {
    asked_for = deadline;
    while (os::read_clock(ClockId::monotonic) < deadline + delay) os::relax_cpu();
  }
  void interrupt() noexcept override {}

  Nanos delay = 50'000;
  Nanos asked_for = 0;
};

// The most by which the backend was asked for ahead of a deadline.
Nanos greatest_head_start(Wake choice, Nanos spin) {
  auto owned = std::make_unique<TardyBackend>();
  TardyBackend& backend = *owned;
  Sleeper sleeper(std::move(owned), choice, ClockId::monotonic, spin);
  Nanos greatest = 0;
  for (int wait = 0; wait < 60; ++wait) {
    if (wait == 50) backend.delay = 0;
    backend.asked_for = never;
    const Nanos deadline = os::read_clock(ClockId::monotonic) + 300'000;
    sleeper.wait_until(deadline);
    CHECK(os::read_clock(ClockId::monotonic) >= deadline);
    greatest = later_of(greatest, deadline - backend.asked_for);
  }
  return greatest;
}

TEST_CASE("only the automatic mechanism without a spin takes a head start and no wait ends early") {
  CHECK(greatest_head_start(Wake::automatic, 0) > 0);
  CHECK(greatest_head_start(Wake::timerfd, 0) == 0);
  CHECK(greatest_head_start(Wake::automatic, 5000) == 5000);
}

}  // namespace
}  // namespace horolog::wake
