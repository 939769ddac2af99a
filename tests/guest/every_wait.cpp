// Makes each kind of wait once, with default settings, and checks that it is not early. It is run under
// faketime.

#include <poll.h>

#include <cstdio>
#include <cstdlib>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;

namespace {

template <class Wait>
void check(const char* name, Wait wait) {
  std::puts(name);
  std::fflush(stdout);
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_time = std::clock();
  wait(100ms);
  const bool spun = std::clock() - cpu_time > CLOCKS_PER_SEC / 15;
  if (std::chrono::steady_clock::now() - start < 100ms || spun) std::exit(EXIT_FAILURE);
}

template <class TimerType>
void check_timer(const char* name) {
  check(name, [](auto delay) {
    horolog::Loop loop;
    const TimerType timer(loop, delay, [] {});
    loop.run();
  });
  check("the same through fd()", [](auto delay) {
    horolog::Loop loop;
    const TimerType timer(loop, delay, [] {});
    for (pollfd member{loop.fd(), POLLIN, 0}; loop.pending() != 0; loop.poll()) ::poll(&member, 1, -1);
  });
  check("the same on a Runtime", [](auto delay) {
    horolog::Runtime runtime;
    const TimerType timer(runtime, delay, [] {});
    runtime.wait_idle();
  });
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  check("sleep_for", [](auto delay) { horolog::sleep_for(delay); });
  check("chan::after", [](auto delay) { horolog::chan::after(delay).receive(); });
  check("Pacer", [](auto delay) { horolog::Pacer(delay).wait(); });
  check("Deadline", [](auto delay) { horolog::sleep_for(1h, horolog::Deadline(delay).token()); });
  check_timer<horolog::Timer>("Timer");
  check_timer<horolog::WallTimer>("WallTimer");
}
