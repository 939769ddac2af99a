#include <horolog/detail/service.hpp>

#include <array>
#include <atomic>

#include "os/lazy.hpp"
#include "sched/runtime/shard.hpp"

namespace horolog::detail {
namespace {

constinit os::Lazy<Runtime> timers;
constinit std::array<os::Lazy<Runtime>, service_worker_count> workers;

// Not in global.cpp, since whatever links that file stays loaded.
constinit std::atomic<bool> is_exiting{false};

}  // namespace

bool has_begun_to_exit() noexcept { return is_exiting.load(); }
bool begin_to_exit() noexcept { return !is_exiting.exchange(true); }

Scheduler& service_timers() { return timers.get(RuntimeConfig::make_process_wide); }

Scheduler& service_worker(std::size_t index) {
  return workers.at(index).get(RuntimeConfig::make_process_wide);
}

}  // namespace horolog::detail
