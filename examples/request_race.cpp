// Requests whose timeouts race their replies on another thread. Each is settled exactly once, and freed at
// once by whichever side wins: no shared ownership, and no "cancelled" flag.

#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include <horolog/runtime.hpp>
#include <horolog/timer.hpp>

using namespace std::chrono_literals;

namespace {

class Requests {
 public:
  explicit Requests(horolog::Scheduler& scheduler) : scheduler_(scheduler) {}

  void send(int id, horolog::Duration timeout) {
    const std::lock_guard guard(mutex_);
    waiting_.try_emplace(id, scheduler_, timeout, [this, id] { settle(id, timed_out); });
  }

  void on_reply(int id) { settle(id, answered); }

  std::atomic<int> answered = 0;
  std::atomic<int> timed_out = 0;

 private:
  void settle(int id, std::atomic<int>& outcome) {
    std::unique_lock guard(mutex_);
    const auto request = waiting_.extract(id);  // take the timer out under the lock...
    guard.unlock();
    if (request) ++outcome;
  }  // ...and destroy it outside, because ~Timer waits for a callback that may want that lock

  horolog::Scheduler& scheduler_;
  std::mutex mutex_;
  std::map<int, horolog::Timer> waiting_;
};

}  // namespace

int main() {
  constexpr int count = 1000;
  horolog::Runtime runtime;
  Requests requests(runtime);
  for (int id = 0; id < count; ++id) {
    requests.send(id, 100us);
    std::this_thread::sleep_for(id % 100 * 1us);
    requests.on_reply(id);
  }
  runtime.wait_idle();  // a timeout that won has destroyed its own timer, so nothing else waits for it

  std::printf("%d answered, %d timed out\n", requests.answered.load(), requests.timed_out.load());
  return requests.answered + requests.timed_out == count ? 0 : 1;
}
