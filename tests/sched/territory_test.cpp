#include <horolog/sched/territory.hpp>

#include <array>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include <horolog/loop.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>
#include <horolog/timer.hpp>

#include "support/test.hpp"

namespace horolog::test {
namespace {

using detail::Territory;

// A territory follows neither pointer, so any addresses will do.
const void* address_in(std::size_t plot, std::size_t offset = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const void*>(plot * Territory::plot_size + offset);
}

struct Claimant {
  detail::Core* core() { return reinterpret_cast<detail::Core*>(this); }
  Territory territory{core()};
};

// Other tests of this process may have left plots disputed.
std::size_t vacant_plot(std::size_t from = 1) {
  for (std::size_t plot = from; plot < Territory::plot_count; ++plot) {
    Claimant probe;
    probe.territory.claim(address_in(plot));
    if (Territory::owner_of(address_in(plot)) == probe.core()) return plot;
  }
  throw std::logic_error("no plot is vacant");
}

TEST_CASE("a plot names its core until another claims it") {
  const std::size_t plot = vacant_plot();
  const std::size_t other_plot = vacant_plot(plot + 1);
  Claimant first;
  first.territory.claim(address_in(plot));
  first.territory.claim(address_in(plot, Territory::plot_size - 1));
  first.territory.claim(address_in(other_plot));
  CHECK(Territory::owner_of(address_in(plot, Territory::plot_size - 1)) == first.core());

  std::optional<Claimant> second(std::in_place);
  SUBCASE("nearby") { second->territory.claim(address_in(plot, 64)); }
  SUBCASE("a whole table away") { second->territory.claim(address_in(plot + Territory::plot_count)); }
  CHECK(Territory::owner_of(address_in(plot)) == nullptr);
  CHECK(Territory::owner_of(address_in(other_plot)) == first.core());

  second.reset();
  Claimant third;  // the first still has timers there
  third.territory.claim(address_in(plot));
  CHECK(Territory::owner_of(address_in(plot)) == nullptr);
}

TEST_CASE("a core that goes gives up all its plots and no others") {
  const std::array plots{vacant_plot(), vacant_plot(30'000), vacant_plot(Territory::plot_count - 500)};
  const std::size_t neighbours_plot = vacant_plot(plots[0] + 1);
  Claimant neighbour;
  neighbour.territory.claim(address_in(neighbours_plot));
  std::optional<Claimant> first(std::in_place);
  Claimant next;
  for (const std::size_t plot : plots) first->territory.claim(address_in(plot));
  first.reset();
  for (const std::size_t plot : plots) {
    next.territory.claim(address_in(plot));
    CHECK(Territory::owner_of(address_in(plot)) == next.core());
  }
  CHECK(Territory::owner_of(address_in(neighbours_plot)) == neighbour.core());
}

TEST_CASE("of two threads that claim a plot at once neither is told the other's core") {
  const std::size_t start = vacant_plot(50'000);
  std::array<Claimant, 2> claimants;
  std::array<std::size_t, 2> wrong{};
  const auto claim_many = [&](std::size_t id) {
    for (std::size_t plot = start; plot < start + 2000; ++plot) {
      claimants[id].territory.claim(address_in(plot));
      wrong[id] += Territory::owner_of(address_in(plot)) == claimants[1 - id].core() ? 1 : 0;
    }
  };
  std::thread other(claim_many, 1);
  claim_many(0);
  other.join();
  CHECK(wrong == std::array<std::size_t, 2>{});
}

TEST_CASE("timers reach their own scheduler however they lie in memory") {
  constexpr std::size_t in_plot = Territory::plot_size / sizeof(std::optional<Timer>);
  for (const std::size_t run : {3 * in_plot, in_plot / 2, std::size_t{1}}) {
    CAPTURE(run);
    std::array<Loop, 2> loops;
    Runtime runtime;
    Sim sim;
    const std::array<Scheduler*, 4> schedulers{&loops[0], &loops[1], &runtime, &sim};
    std::vector<std::optional<Timer>> timers(schedulers.size() * run);
    for (std::size_t at = 0; at < timers.size(); ++at) timers[at].emplace(*schedulers[at / run], [] {});
    for (std::size_t which = 0; which < schedulers.size(); ++which) {
      for (std::size_t at = 0; at < run; ++at) timers[which * run + at]->start(1h);
      for (std::size_t other = 0; other < schedulers.size(); ++other) {
        CHECK(schedulers[other]->pending() == (other <= which ? run : 0));
      }
    }
  }
}

TEST_CASE("a timer that outlives its scheduler is not taken for a later one's") {
  std::vector<std::optional<Timer>> timers(3 * Territory::plot_size / sizeof(Timer));
  const std::size_t middle = timers.size() / 2;
  {
    Loop gone;
    timers[middle].emplace(gone, 1h, [] {});
  }
  Loop later;
  timers[middle + 1].emplace(later, 1h, [] {});
  CHECK_FALSE(timers[middle]->start(1h));
  CHECK_FALSE(timers[middle]->start_at(later.now() + 1h));
  CHECK(later.pending() == 1);
}

}  // namespace
}  // namespace horolog::test
