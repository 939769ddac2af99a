// How long a simulated hour of five threads takes: a leader sends 75,000 heartbeats to four followers, each
// of which restarts a timeout on every one. race/go/synctest does the same.

#include <array>
#include <cstdio>
#include <vector>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;
namespace chan = horolog::chan;

int main() {  // NOLINT(bugprone-exception-escape)
  const auto start = std::chrono::steady_clock::now();
  horolog::Sim sim;
  std::array<chan::Channel<int>, 4> inboxes;
  long heartbeats = 0;
  long timeouts = 0;
  std::vector<horolog::Thread> threads;
  threads.emplace_back(sim, [&](const std::stop_token& stop) {
    chan::Ticker ticker(sim, 192ms);
    while (chan::select(chan::on(stop, [] {}), chan::on(ticker, [] {})) != 0) {
      for (auto& inbox : inboxes) inbox.send(0);
    }
  });
  for (auto& inbox : inboxes) {
    threads.emplace_back(sim, [&](const std::stop_token& stop) {
      chan::Timer timeout(sim, 1s);
      while (chan::select(chan::on(stop, [] {}), chan::on(inbox, [&](auto) { ++heartbeats; }),
                          chan::on(timeout, [&] { ++timeouts; })) != 0) {
        timeout.reset(1s);
      }
    });
  }
  sim.advance(1h);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("A simulated hour on a Sim: %ld heartbeats, %ld timeouts, %.2g s\n", heartbeats, timeouts,
              taken.count());
}
