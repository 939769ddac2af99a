// The workloads of the race, over any contender. The programs in go/, tokio/ and netty/ mirror this file:
// change them together.
//
//   PROGRAM VARIANT WORKLOAD N [THREADS]    prints    figure=value ...
#pragma once

#include <barrier>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "race/harness.hpp"

namespace bench {

inline constexpr int repetitions = 5;
inline constexpr std::size_t loop_operations = 1'000'000;  // per repetition
inline constexpr std::size_t shared_operations = 400'000;  // per repetition, over all threads
inline constexpr Ns idle_timeout = 30s;
inline constexpr Ns request_timeout = 5s;
inline constexpr Ns margin = 10s;  // keeps background timers from firing during the slower workloads

inline Ns some_delay(Random& random) { return 1s + random.below(59s); }

// Constructs and starts n timers. A small n is repeated, with untimed teardown.
template <LoopContender C>
void construct_and_start(std::size_t n) {
  Meter meter;
  for (int repetition = 0; repetition < repetitions; ++repetition, meter.end_repetition()) {
    C contender;
    Pool<C> pool(contender, n);
    Random random(1);
    for (std::size_t done = 0; done < loop_operations; done += n, pool.clear()) {
      meter.time(n, [&] { repeat(contender, n, [&] { contender.start(pool.add(), some_delay(random)); }); });
    }
  }
  std::printf("ns=%.2f\n", meter.median_nanos());
}

enum class Churn { restart_later, restart_at_random, start_and_stop };

// A population of n timers, and one operation on it.
template <Contender C, Churn churn>
class Population {
 public:
  Population(C& contender, std::size_t n, std::uint64_t seed, Ns extra)
      : contender_(contender), pool_(contender, n + 1), n_(n), random_(seed), extra_(extra) {
    repeat(contender, n, [&] { contender.start(pool_.add(), next_delay()); });
    pool_.add();
  }

  void operate(std::size_t count) {
    repeat(contender_, count, [&] {
      if constexpr (churn == Churn::start_and_stop) {
        contender_.start(pool_[n_], extra_ + request_timeout);
        barrier();
        contender_.stop(pool_[n_]);
      } else {
        auto& timer = pool_[random_.below(n_)];
        contender_.restart(timer, next_delay());
      }
    });
  }

 private:
  Ns next_delay() { return churn == Churn::restart_later ? idle_timeout : extra_ + some_delay(random_); }

  C& contender_;
  Pool<C> pool_;
  std::size_t n_;
  Random random_;
  Ns extra_;
};

template <LoopContender C, Churn churn>
void churn_on_loop(std::size_t n) {
  Meter meter;
  for (int repetition = 0; repetition < repetitions; ++repetition, meter.end_repetition()) {
    C contender;
    Population<C, churn> population(contender, n, 1, 0s);
    meter.time(loop_operations, [&] { population.operate(loop_operations); });
  }
  std::printf("ns=%.2f\n", meter.median_nanos());
}

// Each thread owns its share of n timers. The time runs until the service's own thread has caught up.
template <ServiceContender C, Churn churn>
void churn_on_threads(std::size_t n, std::size_t thread_count) {
  C contender;
  std::barrier gate(static_cast<std::ptrdiff_t>(thread_count + 1));
  std::vector<std::jthread> threads(thread_count);
  for (std::size_t id = 0; id < thread_count; ++id) {
    threads[id] = std::jthread([&, id] {
      Population<C, churn> population(contender, n / thread_count, id + 1, margin);
      gate.arrive_and_wait();
      for (int repetition = 0; repetition < repetitions; ++repetition) {
        gate.arrive_and_wait();
        population.operate(shared_operations / thread_count);
        gate.arrive_and_wait();
      }
      gate.arrive_and_wait();  // no teardown while the last repetition is being timed
    });
  }

  gate.arrive_and_wait();
  contender.flush();
  Meter meter;
  for (int repetition = 0; repetition < repetitions; ++repetition, meter.end_repetition()) {
    meter.time(shared_operations, [&] {
      gate.arrive_and_wait();
      gate.arrive_and_wait();
      contender.flush();
    });
  }
  std::printf("ns=%.2f\n", meter.median_nanos());
  gate.arrive_and_wait();
}

// A server in its steady state: n idle timeouts of 500 ms, each restarted four times per timeout on average,
// for 2 s. Work that a restart defers is counted, and so are the 2% that expire.
template <LoopContender C>
void keep_alive(std::size_t n) {
  const Ns gap = Ns(125ms) * operations_per_turn / n;
  Meter meter;
  for (int repetition = 0; repetition < 3; ++repetition, meter.end_repetition()) {
    C contender;
    Pool<C> pool(contender, n);
    Random random(1);
    repeat(contender, n, [&] { contender.start(pool.add(), 1ms + random.below(500ms)); });
    const Ns start = now();
    for (Ns next = start; next < start + 2s; next += gap) {
      while (now() < next) {
      }
      meter.time(operations_per_turn, [&] {
        repeat(contender, operations_per_turn, [&] { contender.restart(pool[random.below(n)], 500ms); });
      });
    }
  }
  std::printf("ns=%.2f\n", meter.median_nanos());
}

// n timers come due over one second. The CPU time includes sleeping and waking; the pause is the most that
// one blocking iteration took.
template <LoopContender C>
void expire(std::size_t n) {
  std::vector<double> costs;
  std::vector<Ns> pauses;
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    C contender;
    Pool<C> pool(contender, n);
    Random random(1);
    fired_count = 0;
    const Ns first = now() + 20ms + Ns(400 * n);
    repeat(contender, n,
           [&] { contender.start(pool.add(), std::max(first - now(), Ns(1)) + random.below(1s)); });

    const std::size_t left = n - fired_count;
    const Ns cpu_before = process_cpu();
    Ns longest{};
    for (Ns lap = thread_cpu(); fired_count < n;) {
      contender.wait();
      const Ns end = thread_cpu();
      longest = std::max(longest, end - lap);
      lap = end;
    }
    costs.push_back(nanos_each(process_cpu() - cpu_before, left));
    pauses.push_back(longest);
  }
  std::printf("ns=%.2f pause_us=%.0f\n", median(costs), micros(median(pauses)));
}

// How much the resident set grows, the timer objects included.
template <Contender C>
void memory(std::size_t n) {
  C contender;
  const double before = resident_bytes();
  Pool<C> pool(contender, n);
  Random random(1);
  repeat(contender, n, [&] { contender.start(pool.add(), margin + some_delay(random)); });
  if constexpr (ServiceContender<C>) contender.flush();
  std::printf("bytes=%.1f\n", (resident_bytes() - before) / static_cast<double>(n));
}

// One timer, back to back, 2000 times or for 4.5 s. It is due at the clock before the call, plus the delay.
template <Contender C>
void lateness(Ns delay) {
  C contender;
  Pool<C> pool(contender, 1);
  auto& timer = pool.add();
  static Ns last_firing;
  fired_at = &last_firing;
  if constexpr (LoopContender<C>) contender.turn([] {});

  std::vector<Ns> samples;
  for (const Ns end = now() + 4500ms; samples.size() < 2000 && now() < end;) {
    const Ns due = now() + delay;
    contender.start(timer, delay);
    while (fired_count == samples.size()) {
      if constexpr (LoopContender<C>) {
        contender.wait();
      } else {
        std::this_thread::sleep_for(1ms);
      }
    }
    samples.push_back(last_firing - due);
  }
  const auto early = std::ranges::count_if(samples, [](Ns sample) { return sample < 0s; });
  std::printf("p50_us=%.1f p99_us=%.1f early=%td\n", micros(median(samples)),
              micros(percentile(samples, 0.99)), early);
}

struct Request {
  Request(int argc, char** argv) {
    if (argc < 4) throw std::invalid_argument("usage: PROGRAM VARIANT WORKLOAD N [THREADS]");
    variant = argv[1];
    workload = argv[2];
    n = std::stoul(argv[3]);
    threads = argc > 4 ? std::stoul(argv[4]) : 1;
  }

  std::string_view variant;
  std::string_view workload;
  std::size_t n;
  std::size_t threads;
};

// Runs the request if it names this variant and a workload that suits it. Returns whether it did.
template <Contender C>
bool serve(const Request& request, std::string_view variant) {
  const auto asks_for = [&](std::string_view workload) {
    return request.variant == variant && request.workload == workload;
  };
  const std::size_t n = request.n;
  if (asks_for("memory")) return memory<C>(n), true;
  if (asks_for("lateness")) return lateness<C>(std::chrono::microseconds(n)), true;
  if constexpr (LoopContender<C>) {
    if (asks_for("start")) return construct_and_start<C>(n), true;
    if (asks_for("restart-later")) return churn_on_loop<C, Churn::restart_later>(n), true;
    if (asks_for("restart-random")) return churn_on_loop<C, Churn::restart_at_random>(n), true;
    if (asks_for("start-stop")) return churn_on_loop<C, Churn::start_and_stop>(n), true;
    if (asks_for("keep-alive")) return keep_alive<C>(n), true;
    if (asks_for("expire")) return expire<C>(n), true;
  } else {
    if (asks_for("shared-restart"))
      return churn_on_threads<C, Churn::restart_later>(n, request.threads), true;
    if (asks_for("shared-start-stop"))
      return churn_on_threads<C, Churn::start_and_stop>(n, request.threads), true;
  }
  return false;
}

// Each contender's program defines this; main.cpp calls it.
bool serve_any_variant(const Request& request);

}  // namespace bench
