#include <horolog/detail/service.hpp>

#include <array>

#include "os/lazy.hpp"
#include "sched/runtime/shard.hpp"

namespace horolog::detail {
namespace {

constinit os::Lazy<Runtime> timers;
constinit std::array<os::Lazy<Runtime>, service_worker_count> workers;

}  // namespace

Scheduler& service_timers() { return timers.get(RuntimeConfig::make_process_wide); }

Scheduler& service_worker(std::size_t index) {
  return workers.at(index).get(RuntimeConfig::make_process_wide);
}

}  // namespace horolog::detail
