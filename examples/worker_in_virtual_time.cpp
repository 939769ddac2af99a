// The worker of worker.hpp, tested over an hour that takes no time.

#include <cstdio>
#include <thread>

#include <horolog/sim.hpp>

#include "worker.hpp"

using namespace std::chrono_literals;

int main() {
  horolog::Sim sim;
  horolog::chan::Channel<std::string> lines;
  horolog::chan::Channel<Batch> batches(1);
  const std::jthread worker([&](const std::stop_token& stop) { batch_lines(stop, sim, 1h, lines, batches); });

  lines.send("first");
  lines.send("second");
  sim.wait_for_sleepers(1);  // the worker is back in its select

  sim.advance(59min);
  const bool held_back = !batches.try_receive();
  sim.advance(1min);
  const bool flushed = batches.receive() == Batch{"first", "second"};

  std::printf("held back for 59 minutes: %d; flushed on the hour: %d\n", held_back, flushed);
  return held_back && flushed ? 0 : 1;
}
