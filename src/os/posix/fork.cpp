#include "os/fork.hpp"

#include <pthread.h>

#include <mutex>

#include <horolog/detail/mutex.hpp>
#include <horolog/detail/no_fork.hpp>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "os/parking.hpp"
#include "os/thread.hpp"

namespace horolog::os {
namespace {

// These are constant-initialised and have no destructors, so they work in static construction and
// destruction.
constinit detail::Mutex watchers_mutex;
constinit detail::List<ForkWatcher> watchers;  // guarded by watchers_mutex
constinit Nanos cpu_time_at_fork = 0;          // guarded by watchers_mutex
constinit int installation_error = 0;

void before_fork() noexcept {
  watchers_mutex.lock();
  for (ForkWatcher& watcher : watchers) watcher.before_fork();
  if (!watchers.empty()) cpu_time_at_fork = read_clock(ClockId::process_cpu);
}

void after_fork_in_parent() noexcept {
  for (ForkWatcher& watcher : watchers) watcher.after_fork(false);
  watchers_mutex.unlock();
}

void after_fork_in_child() noexcept {
  forget_sleepers();
  continue_cpu_clock_from(cpu_time_at_fork);
  for (ForkWatcher& watcher : watchers) watcher.after_fork(true);
  watchers_mutex.unlock();
  Thread::unblock_signals_if_ours();
}

// This runs when the library is loaded. At first use it would be too late: a fork that another thread has
// begun by then does not call the new handlers, and its child would inherit our locks taken.
HOROLOG_AT_LOAD(install_fork_handlers) {
  installation_error = ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

void ForkWatcher::start_watching_forks() {
  if (installation_error != 0) throw_system_error(installation_error, "pthread_atfork");
  const std::lock_guard guard(watchers_mutex);
  watchers.push_back(*this);
}

void ForkWatcher::stop_watching_forks() noexcept {
  const std::lock_guard guard(watchers_mutex);
  unlist();
}

}  // namespace horolog::os

horolog::detail::NoFork::NoFork() noexcept { os::watchers_mutex.lock(); }
horolog::detail::NoFork::~NoFork() { os::watchers_mutex.unlock(); }
