// A Runtime with more busy threads than cores: their throughput, and how late its timers are meanwhile.

#include <atomic>
#include <cstdio>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <horolog/runtime.hpp>
#include <horolog/timer.hpp>

#include "measure.hpp"
#include "table.hpp"

namespace bench {
namespace {

using Timers = std::vector<std::optional<horolog::Timer>>;

// Each thread repeats the operation flat out, while a 1 ms timer on its shard reports its lateness.
template <class Operation>
void crowd(const char* title, std::size_t thread_count, Operation operation) {
  constexpr Ns span = 2s;
  horolog::Runtime runtime;
  std::atomic<std::size_t> operations = 0;
  std::mutex mutex;
  std::vector<Ns> lateness;
  const auto churn = [&](const std::stop_token& stop) {
    Timers timers(100'000 / thread_count);
    for (auto& timer : timers) timer.emplace(runtime, 30s, [] {});
    Ns due = now() + 1ms;
    horolog::Timer probe(runtime, [&] {
      const std::lock_guard guard(mutex);
      lateness.push_back(now() - due);
      due = now() + 1ms;
      probe.start(1ms);
    });
    probe.start(1ms);
    Random random(1);
    std::size_t count = 0;
    for (; !stop.stop_requested(); ++count) operation(timers, random);
    operations += count;
  };

  const Ns start = now();
  {
    std::vector<std::jthread> threads(thread_count);
    for (std::jthread& thread : threads) thread = std::jthread(churn);
    std::this_thread::sleep_for(span);
    for (std::jthread& thread : threads) thread.request_stop();
  }
  print_figures(title + (", threads: " + std::to_string(thread_count)),
                {static_cast<double>(operations) / micros(now() - start), micros(median(lateness)),
                 micros(percentile(lateness, 0.9)), micros(percentile(lateness, 0.99))});
}

}  // namespace
}  // namespace bench

int main() try {
  using namespace bench;
  print_headings("busy threads, and the lateness of 1 ms timers",
                 {"million ops/s", "median, us", "p90, us", "p99, us"});
  for (const std::size_t threads : {1U, 2U, 8U}) {
    crowd("restart", threads,
          [](Timers& timers, Random& random) { timers[random.below(timers.size())]->start(30s); });
  }
  for (const std::size_t threads : {1U, 2U, 8U}) {
    crowd("start and stop", threads, [](Timers& timers, Random& /*random*/) {
      timers.front()->start(5s);
      timers.front()->stop();
    });
  }
  crowd("busy without timers", 8, [](Timers& /*timers*/, Random& /*random*/) {});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
