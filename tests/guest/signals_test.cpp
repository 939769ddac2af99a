#include <pthread.h>

#include <atomic>
#include <csignal>
#include <thread>

#include <horolog/loop.hpp>

#include "support/test.hpp"

namespace horolog::test {
namespace {

std::atomic<Loop*> loop_to_stop = nullptr;
std::atomic<bool> errno_changed = false;

void stop_loop(int /*signal*/) {
  const int before = errno;
  loop_to_stop.load()->stop();
  if (errno != before) errno_changed = true;
}

// Each signal goes to the Loop's own thread, and lands in a sleep or in the middle of a post.
TEST_CASE("a signal handler can stop a Loop on every mechanism") {
  struct sigaction action{};
  action.sa_handler = stop_loop;
  action.sa_flags = SA_RESTART;
  REQUIRE(::sigaction(SIGINT, &action, nullptr) == 0);
  struct Repost {
    void operator()() const { loop_to_stop.load()->post(*this); }
  };
  for (const Wake wake : all_mechanisms) {
    if (!available(wake)) continue;
    INFO(std::string(name_of(wake)));
    Loop loop({.wake = wake});
    loop_to_stop = &loop;
    for (int round = 0; round < 40; ++round) {
      if (round == 10) loop.post(Repost());
      const std::jthread sender([target = ::pthread_self()] {
        std::this_thread::sleep_for(200us);
        ::pthread_kill(target, SIGINT);
      });
      const TimePoint give_up = loop.now() + 20s;
      loop.run_until(give_up);
      REQUIRE(loop.now() < give_up);
    }
  }
  CHECK_FALSE(errno_changed);
}

}  // namespace
}  // namespace horolog::test
