#include <set>

#include "election/cluster.hpp"
#include "support/test.hpp"

namespace election {
namespace {

std::vector<Event> survive_a_partition(std::uint64_t seed) {
  horolog::Sim sim({.seed = seed});
  Cluster cluster(sim);
  sim.advance(400ms);
  REQUIRE(cluster.leaders().size() == 1);

  const std::size_t first = cluster.leaders().front();
  cluster.cut_off(first, true);
  sim.advance(400ms);
  CHECK(cluster.leaders().size() == 2);  // the first does not know

  cluster.cut_off(first, false);
  sim.advance(60ms);
  REQUIRE(cluster.leaders().size() == 1);
  CHECK(cluster.leaders().front() != first);
  return cluster.history();
}

void check_that_seeds_repeat(std::uint64_t count) {
  std::set<horolog::TimePoint> first_elections;
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    const std::vector<Event> history = survive_a_partition(seed);
    REQUIRE((history == survive_a_partition(seed)));
    first_elections.insert(history.front().time);
  }
  CHECK(first_elections.size() > count / 2);
}

TEST_CASE("a cluster survives a partition in the same way for each seed") { check_that_seeds_repeat(100); }

int most_leaders_in_a_hand_over(std::uint64_t seed, Options options) {
  horolog::Sim sim({.seed = seed});
  Cluster cluster(sim, options);
  sim.advance(400ms);
  for (int round = 0; round < 10; ++round) {
    cluster.hand_over(cluster.leaders().at(0));
    sim.settle();
  }
  return most_leaders_at_once(cluster.history());
}

TEST_CASE("some seed finds the leader that steps down late and then shows it every time") {
  const Options faulty{.steps_down_late = true};
  std::uint64_t seed = 0;
  while (most_leaders_in_a_hand_over(seed, faulty) == 1) {
    REQUIRE(most_leaders_in_a_hand_over(seed, {}) == 1);
    REQUIRE(++seed < 1000);
  }
  MESSAGE("seed ", seed);
  for (int replay = 0; replay < 5; ++replay) CHECK(most_leaders_in_a_hand_over(seed, faulty) == 2);
  CHECK(most_leaders_in_a_hand_over(seed, {}) == 1);
}

}  // namespace
}  // namespace election
