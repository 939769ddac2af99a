// A request's timeout as a stop token, which also ends the longer timeout of a step within it.

#include <condition_variable>
#include <cstdio>
#include <mutex>

#include <horolog/patterns/deadline.hpp>

using namespace std::chrono_literals;

// No reply ever comes.
struct Inbox {
  std::mutex mutex;
  std::condition_variable_any changed;
  bool has_reply = false;
};

bool await_reply(Inbox& inbox, const horolog::DeadlineToken& caller) {
  const horolog::Deadline step(10s, caller);  // 10 s, or sooner if the caller has less time or gives up
  std::unique_lock lock(inbox.mutex);
  return inbox.changed.wait(lock, step.token(), [&] { return inbox.has_reply; });
}

int main() {
  Inbox inbox;
  const horolog::Deadline request(20ms);
  const bool replied = await_reply(inbox, request.token());
  if (!replied && request.expired()) std::puts("the request timed out");

  return !replied && request.expired() ? 0 : 1;
}
