#include "wake/fork.hpp"

#include <pthread.h>

#include <mutex>

#include <horolog/wake/lock.hpp>

#include "wake/clock.hpp"
#include "wake/error.hpp"
#include "wake/right_of_way.hpp"

namespace horolog::wake {
namespace {

// Constant-initialised and trivially destructible, so usable in static construction and destruction.
constinit Lock registry_lock;
constinit queue::List<ForkWatcher> watchers;  // guarded by registry_lock
constinit Nanos cpu_time_at_fork = 0;         // guarded by registry_lock

void before() noexcept {
  registry_lock.lock();
  for (ForkWatcher& watcher : watchers) watcher.before_fork();
  if (!watchers.empty()) cpu_time_at_fork = read_clock(ClockId::process_cpu);
}

void in_parent() noexcept {
  for (ForkWatcher& watcher : watchers) watcher.after_fork_in_parent();
  registry_lock.unlock();
}

void in_child() noexcept {
  continue_cpu_clock_from(cpu_time_at_fork);
  RightOfWay::after_fork_in_child();
  for (ForkWatcher& watcher : watchers) watcher.after_fork_in_child();
  registry_lock.unlock();
}

bool install_handlers() {
  if (const int error = ::pthread_atfork(before, in_parent, in_child))
    throw_system_error(error, "pthread_atfork");
  return true;
}

}  // namespace

void ForkWatcher::start_watching_forks() {
  [[maybe_unused]] static const bool installed = install_handlers();
  const std::lock_guard guard(registry_lock);
  watchers.push_back(*this);
}

void ForkWatcher::stop_watching_forks() noexcept {
  const std::lock_guard guard(registry_lock);
  unlist();
}

}  // namespace horolog::wake
