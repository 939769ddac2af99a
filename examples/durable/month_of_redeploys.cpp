// Tests the nightly job over a simulated month, in which its three replicas are redeployed each night at the
// worst times: in turn they are all down at 02:30, and all shut down in the middle of the job.

#include <algorithm>
#include <cstdio>
#include <list>
#include <map>

#include <horolog/horolog.hpp>

#include "replica.hpp"

namespace {

using namespace std::chrono_literals;

// Returns how often each night was compacted to the end.
std::map<horolog::WallTime, int> month_of_redeploys(std::uint64_t seed) {
  horolog::Sim sim({.seed = seed, .patience = 1min});
  const horolog::durable::Store store(":memory:");
  std::map<horolog::WallTime, int> compactions;
  const auto compact = [&](horolog::WallTime night, const std::stop_token& stop) {
    if (horolog::sleep_for(sim, 1min, stop)) ++compactions[night];
  };

  std::list<Replica> replicas;
  const auto deploy = [&] {
    while (replicas.size() < 3) replicas.emplace_back(sim, store, compact);
  };
  deploy();
  for (int day = 0; day < 30; ++day) {
    const auto half_past_two =
        horolog::TimePoint(24h * day + 90min);  // in Rome; a Sim begins at midnight UTC
    sim.advance_to(half_past_two + (day % 2 == 0 ? -2min : 20s));
    replicas.clear();
    sim.advance(5min);
    deploy();
  }
  sim.advance(1h);
  return compactions;
}

}  // namespace

int main() try {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const auto compactions = month_of_redeploys(seed);
    const auto once = std::ranges::count_if(compactions, [](const auto& night) { return night.second == 1; });
    std::printf("seed %d: %d of 30 nights were compacted exactly once\n", static_cast<int>(seed),
                static_cast<int>(once));
    if (once != 30 || compactions.size() != 30) return 1;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
