// Runtime::global(), and what becomes of its timeouts when the process exits.
//
// Nothing owns a timeout, so nothing would stop its callback from using a static object that exit() has
// already destroyed. But exit() first destroys the calling thread's thread_local objects, so one of those
// ends them.

#include <cstdlib>

#include <horolog/detail/service.hpp>

#include "os/lazy.hpp"
#include "os/process.hpp"
#include "sched/runtime/shard.hpp"

namespace horolog {
namespace {

constinit os::Lazy<Runtime> global_runtime;

// It acts only once, so that the timeouts which static destructors set are left alone.
void end_global_timeouts() noexcept {
  constexpr Nanos patience = 500'000'000;  // a callback may be blocked for good, on a lock that main() holds
  Runtime* const runtime = global_runtime.if_made();
  if (!detail::begin_to_exit() || runtime == nullptr || os::other_threads_are_gone()) return;
  detail::RuntimeConfig::first_shard(*runtime).end_timeouts(patience);
}

struct ExitWatcher {
  ~ExitWatcher() { end_global_timeouts(); }
};

void watch_for_exit_if_main_thread() noexcept {
  if (os::is_main_thread()) [[maybe_unused]]
    static thread_local const ExitWatcher watcher;
}

// The first use may come from another thread, which could not do this for the main one.
HOROLOG_AT_LOAD(watch_for_exit_from_the_start) { watch_for_exit_if_main_thread(); }

}  // namespace

// atexit() is for an exit() that another thread calls. It precedes the static objects that exist by now.
Runtime& Runtime::global() {
  return global_runtime.get([] {
    std::unique_ptr<Runtime> made = detail::RuntimeConfig::make_process_wide();
    if (!detail::has_begun_to_exit()) watch_for_exit_if_main_thread();
    if (std::atexit(end_global_timeouts) != 0) throw std::bad_alloc();
    return made;
  });
}

}  // namespace horolog
