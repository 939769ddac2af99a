#include <cstdio>
#include <horolog/horolog.hpp>
using namespace std::chrono_literals;

int main() {
  horolog::Loop loop;
  horolog::Ticker ticker(loop, 100ms, [] { std::puts("tick"); });
  horolog::Timer timer(loop, 350ms, [&] { ticker.stop(); });
  loop.run();  // prints three ticks, then returns: nothing is pending
}
