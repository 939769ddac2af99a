// What the machine itself charges for the things that a timer operation cannot do without.

#include <atomic>
#include <cstdio>
#include <vector>

#include <horolog/detail/start_clock.hpp>

#include "measure.hpp"

namespace bench {
namespace {

constexpr std::size_t count = 1'000'000;

template <class Operation>
void row(const char* title, Operation operation) {
  std::vector<double> samples(5);
  for (double& sample : samples) {
    const Ns start = now();
    for (std::size_t done = 0; done < count; ++done) asm volatile("" : : "r"(operation()) : "memory");
    sample = nanos_each(now() - start, count);
  }
  std::printf("  %-56s %6.1f\n", title, median(samples));
}

}  // namespace
}  // namespace bench

int main() {
  using namespace bench;
  using horolog::detail::read_counter;
  struct alignas(64) Line {
    std::uint64_t word = 1;
  };
  std::vector<Line> lines(count);
  Random random(1);
  const auto some_line = [&]() -> Line& { return lines[random.below(count)]; };
  std::atomic<int> flag = 0;

  std::puts("the machine's floors, ns each");
  row("read the clock", [] { return now().count(); });
  row("read the cycle counter", read_counter);
  row("one atomic exchange", [&] { return flag.exchange(1); });
  row("read one of 1M cache lines at random", [&] { return some_line().word; });
  row("write one without reading it", [&] { return some_line().word = 1; });
  row("update one", [&] { return ++some_line().word; });
  row("update one, and read the cycle counter", [&] { return some_line().word += read_counter(); });
  row("update one, and read the clock",
      [&] { return some_line().word += static_cast<std::uint64_t>(now().count()); });
}
