// Sleeping on an address, with a high-resolution waitable timer for the timeout. WaitOnAddress would take
// whole milliseconds, and follow the system's tick of 15.6.

#include "os/parking.hpp"

#include <mutex>

#include "os/portable/wait_table.hpp"
#include "os/windows/api.hpp"
#include "os/windows/waitables.hpp"

namespace horolog::os {
namespace {

struct Sleeper : detail::ListItem {
  const Word* word = nullptr;
  Waitables waitables;
};

constinit WaitTable<SlimLock, Sleeper> table;

}  // namespace

// A wake-up that comes as the timeout ends stays in the event, and costs its next user one early return.
void wait_on(const Word& word, std::uint32_t expected, Nanos span) noexcept {
  Sleeper self;
  self.word = &word;
  if (!self.waitables) return ::Sleep(1);  // the caller is left to look again and again
  auto& bucket = table.bucket_of(&word);
  std::unique_lock guard(bucket.lock);
  if (word.load() != expected) return;
  bucket.sleepers.push_back(self);
  guard.unlock();
  self.waitables.sleep(span);
  guard.lock();
  self.unlist();
}

void wake_one(const Word* word) noexcept {
  auto& bucket = table.bucket_of(word);
  const std::lock_guard guard(bucket.lock);
  if (const Sleeper* const sleeper = bucket.take_first(word)) sleeper->waitables.wake();
}

}  // namespace horolog::os
