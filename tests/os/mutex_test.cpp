#include <horolog/detail/mutex.hpp>

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "support/test.hpp"

namespace horolog::detail {
namespace {

// The pauses outlast the spinning, so threads go to sleep. No wait has a timeout: a missed wake-up hangs.
TEST_CASE("a Mutex admits one thread at a time and wakes every sleeper") {
  constexpr int rounds = 20'000;
  Mutex mutex;
  int count = 0;
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < rounds; ++round) {
        const std::lock_guard guard(mutex);
        const int before = count;
        if (round % 500 == 0) std::this_thread::sleep_for(50us);
        count = before + 1;
      }
    });
  }
  threads.clear();
  CHECK(count == 6 * rounds);
}

TEST_CASE("a Mutex may be destroyed by the thread that takes it next") {
  for (int round = 0; round < 300; ++round) {
    auto* const mutex = new Mutex;
    mutex->lock();
    CHECK_FALSE(mutex->try_lock());
    const std::jthread next([mutex] {
      const std::unique_ptr<Mutex> owned(mutex);
      const std::lock_guard guard(*owned);
    });
    std::this_thread::sleep_for(round % 3 * 50us);
    mutex->unlock();
  }
}

}  // namespace
}  // namespace horolog::detail
