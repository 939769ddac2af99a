// Sleeping on an address, made of POSIX's condition variables.

#include "os/parking.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>

#include "os/portable/wait_table.hpp"
#include "os/posix/longest_wait.hpp"

namespace horolog::os {
namespace {

// Unlike a std::mutex it is sure to have no destructor, so it works while the process exits.
struct BucketLock {
  void lock() noexcept { ::pthread_mutex_lock(&native); }
  void unlock() noexcept { ::pthread_mutex_unlock(&native); }

  pthread_mutex_t native = PTHREAD_MUTEX_INITIALIZER;
};

// Its timeouts do not follow the wall clock, as those of a default condition variable would.
class Sleeper : public detail::ListItem {
 public:
  explicit Sleeper(const Word& its_word) noexcept : word(&its_word) {
    pthread_condattr_t attributes;
    ::pthread_condattr_init(&attributes);
#ifndef __APPLE__
    ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    ::pthread_cond_init(&condition_, &attributes);
    ::pthread_condattr_destroy(&attributes);
  }

  ~Sleeper() { ::pthread_cond_destroy(&condition_); }

  void sleep(BucketLock& held, Nanos span) noexcept {
    if (span == never) return static_cast<void>(::pthread_cond_wait(&condition_, &held.native));
#ifdef __APPLE__
    const timespec timeout = to_timespec(earlier_of(span, longest_wait));
    ::pthread_cond_timedwait_relative_np(&condition_, &held.native, &timeout);
#else
    const timespec until = to_timespec(read_kernel_clock(CLOCK_MONOTONIC) + earlier_of(span, longest_wait));
    ::pthread_cond_timedwait(&condition_, &held.native, &until);
#endif
  }

  void wake() noexcept { ::pthread_cond_signal(&condition_); }

  const Word* word;

 private:
  pthread_cond_t condition_{};
};

constinit WaitTable<BucketLock, Sleeper> table;

}  // namespace

void wait_on(const Word& word, std::uint32_t expected, Nanos span) noexcept {
  auto& bucket = table.bucket_of(&word);
  Sleeper self(word);
  const std::lock_guard guard(bucket.lock);
  if (word.load() != expected) return;
  bucket.sleepers.push_back(self);
  self.sleep(bucket.lock, span);
  self.unlist();
}

void wake_one(const Word* word) noexcept {
  auto& bucket = table.bucket_of(word);
  const std::lock_guard guard(bucket.lock);
  if (Sleeper* const sleeper = bucket.take_first(word)) sleeper->wake();
}

// One of those threads may have held a lock, too.
void forget_sleepers() noexcept {
  for (auto& bucket : table.buckets) std::construct_at(&bucket);
}

}  // namespace horolog::os
