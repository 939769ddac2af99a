// Elects a leader in real time, cuts it off, and waits for another.

#include <cstdio>

#include "election/cluster.hpp"

using namespace std::chrono_literals;

int main() {  // NOLINT(bugprone-exception-escape)
  horolog::Runtime runtime;
  election::Cluster cluster(runtime, {.heartbeat = 10ms});
  const auto await_leader_other_than = [&](std::size_t node) {
    for (;; horolog::sleep_for(runtime, 1ms)) {
      for (const std::size_t leader : cluster.leaders()) {
        if (leader != node) return leader;
      }
    }
  };
  const std::size_t first = await_leader_other_than(election::node_count);
  std::printf("node %zu leads, and is cut off\n", first);
  cluster.cut_off(first, true);
  std::printf("node %zu has taken over\n", await_leader_other_than(first));
}
