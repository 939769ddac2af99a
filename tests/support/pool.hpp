// Executors for tests: one that runs its work when it is told to, and one that has threads.
#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include <horolog/chan/channel.hpp>
#include <horolog/executor.hpp>

namespace horolog::test {

struct ManualExecutor {
  Executor get() {
    return [this](std::function<void()> work) { queue.push_back(std::move(work)); };
  }

  void run_all() {
    while (!queue.empty()) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      work();
    }
  }

  std::deque<std::function<void()>> queue;
};

// Its destructor finishes what is queued.
class Pool {
 public:
  explicit Pool(std::size_t size) : threads_(size) {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this] {
        while (const auto work = queue_.receive()) (*work)();
      });
    }
  }

  ~Pool() { queue_.close(); }

  Executor get() {
    return [this](std::function<void()> work) { queue_.send(std::move(work)); };
  }

 private:
  chan::Channel<std::function<void()>> queue_{4096};
  std::vector<std::jthread> threads_;
};

}  // namespace horolog::test
