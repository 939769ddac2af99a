// Uses Runtime::global() before and after main(), and exits with timers pending and running.

#include <atomic>
#include <cstdlib>

#include <horolog/runtime.hpp>
#include <horolog/sleep.hpp>
#include <horolog/timer.hpp>

using namespace std::chrono_literals;

namespace {

void require_that_a_timer_fires() {
  std::atomic<bool> fired = false;
  const horolog::Timer timer(horolog::Runtime::global(), 1ms, [&] { fired = true; });
  for (int waits = 0; !fired; ++waits) {
    if (waits == 20'000) std::abort();
    horolog::sleep_for(1ms);
  }
}

// Constructed before the first use of the Runtime, and so destroyed after everything else.
struct Last {
  ~Last() { require_that_a_timer_fires(); }
} last;

struct First {
  First() { require_that_a_timer_fires(); }
} first;

}  // namespace

int main() {
  horolog::set_interval(10us, [] {});
  horolog::set_timeout(1h, [] { std::abort(); });
  const horolog::TimerId cleared = horolog::set_timeout(1h, [] { std::abort(); });
  return horolog::clear(cleared) ? EXIT_SUCCESS : EXIT_FAILURE;
}
