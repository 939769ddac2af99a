// The worker of worker.hpp on the real clock.

#include "worker.hpp"

#include <cstdio>
#include <thread>

#include <horolog/runtime.hpp>
#include <horolog/sleep.hpp>

using namespace std::chrono_literals;

int main() {
  constexpr std::size_t count = 10;
  horolog::chan::Channel<std::string> lines;
  horolog::chan::Channel<Batch> batches(count);
  {
    const std::jthread worker([&](const std::stop_token& stop) {
      batch_lines(stop, horolog::Runtime::global(), 30ms, lines, batches);
    });
    for (std::size_t line = 0; line < count; ++line) {
      lines.send("line " + std::to_string(line));
      horolog::sleep_for(10ms);
    }
  }  // the jthread asks for a stop, and the worker flushes what it has

  std::size_t total = 0;
  while (const std::optional<Batch> batch = batches.receive()) {
    std::printf("a batch of %zu\n", batch->size());
    total += batch->size();
  }
  return total == count ? 0 : 1;
}
