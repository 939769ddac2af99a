// How horolog's own costs change with size: with more timers, with far timers, and with more shards.

#include <cstdio>
#include <optional>
#include <vector>

#include <horolog/loop.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>
#include <horolog/timer.hpp>

#include "measure.hpp"
#include "table.hpp"

namespace bench {
namespace {

using Timers = std::vector<std::optional<horolog::Timer>>;

template <class Work>
double nanos_for_each(std::size_t count, Work work) {
  const Ns start = now();
  work();
  return nanos_each(now() - start, count);
}

template <class Measure>
double median_of_five(Measure measure) {
  std::vector<double> samples(5);
  for (double& sample : samples) sample = measure();
  return median(samples);
}

// In virtual time, since a century is among the widths. The engine is the same.
double start_and_fire(std::size_t count, Ns width) {
  horolog::Sim sim;
  Timers timers(count);
  Random random(1);
  const double cost = nanos_for_each(count, [&] {
    for (auto& timer : timers)
      timer.emplace(sim, 1h + Ns(random.next() % static_cast<std::uint64_t>(width.count())), [] {});
    sim.jump(1h + width);
  });
  if (sim.stats().fired != count) throw std::logic_error("a timer was lost");
  return cost;
}

void with_more_timers() {
  print_headings("construct, start and fire, ns each", {"400k", "4M", "ratio"});
  const Ns century = std::chrono::years(100);
  for (const auto& shape : {std::pair("one deadline", Ns(1)), std::pair("within a microsecond", Ns(1us)),
                            std::pair("within a second", Ns(1s)), std::pair("over a century", century)}) {
    const double few = median_of_five([&] { return start_and_fire(400'000, shape.second); });
    const double many = median_of_five([&] { return start_and_fire(4'000'000, shape.second); });
    print_figures(shape.first, {few, many, many / few});
  }
}

double turn_beside(std::size_t far_count) {
  constexpr std::size_t turns = 200'000;
  horolog::Loop loop;
  Timers far(far_count);
  Random random(1);
  for (auto& timer : far) timer.emplace(loop, 1h + random.below(1h), [] {});
  horolog::Timer near(loop, [] {});
  return median_of_five([&] {
    return nanos_for_each(turns, [&] {
      for (std::size_t turn = 0; turn < turns; ++turn) {
        near.start(0s);
        loop.poll();
      }
    });
  });
}

double timer_life_among(std::size_t shards) {
  constexpr std::size_t count = 1'000'000;
  horolog::Runtime runtime({.shards = shards});
  return median_of_five([&] {
    return nanos_for_each(count, [&] {
      for (std::size_t done = 0; done < count; ++done) const horolog::Timer timer(runtime, 1h, [] {});
    });
  });
}

double set_and_clear(std::size_t at_once) {
  constexpr std::size_t count = 1'000'000;
  horolog::Loop loop;
  std::vector<horolog::TimerId> ids(at_once);
  return median_of_five([&] {
    return nanos_for_each(count, [&] {
      for (std::size_t done = 0; done < count; done += at_once) {
        for (horolog::TimerId& id : ids) id = loop.set_timeout(1h, [] {});
        for (const horolog::TimerId id : ids) loop.clear(id);
      }
    });
  });
}

void print_pair(const char* title, double small, double large) {
  print_figures(title, {small, large, large / small});
}

}  // namespace
}  // namespace bench

int main() try {
  using namespace bench;
  with_more_timers();
  print_headings("ns each", {"small", "large", "ratio"});
  print_pair("a turn beside 0 and 1M far timers", turn_beside(0), turn_beside(1'000'000));
  print_pair("a Timer's life with 2 and 64 shards", timer_life_among(2), timer_life_among(64));
  print_pair("set_timeout and clear, 1k and 1M at once", set_and_clear(1000), set_and_clear(1'000'000));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
