#include "os/parking.hpp"

#include <array>
#include <thread>
#include <vector>

#include "support/test.hpp"

namespace horolog::os {
namespace {

TEST_CASE("a wait on an address ends if the word differs or the time is up") {
  const Word word{1};
  wait_on(word, 0);
  const auto start = std::chrono::steady_clock::now();
  int waits = 0;
  for (; std::chrono::steady_clock::now() < start + 20ms; ++waits) wait_on(word, 1, 5'000'000);
  CHECK(waits <= 10);
}

// There are more words than any table has buckets, so some must share one.
TEST_CASE("each wake-up reaches a sleeper on its own word") {
  std::array<Word, 100> words{};
  std::vector<std::jthread> sleepers;
  sleepers.reserve(words.size());
  for (Word& word : words) {
    sleepers.emplace_back([&word] {
      while (word.load() == 0) wait_on(word, 0);
      word.store(2);
    });
  }
  std::this_thread::sleep_for(20ms);
  for (std::size_t index = words.size(); index-- > 0;) {
    words[index].store(1);
    wake_one(&words[index]);
    sleepers[index].join();
    CHECK(words[index].load() == 2);
  }
}

}  // namespace
}  // namespace horolog::os
