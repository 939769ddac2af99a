#include "plugin.hpp"

#include <optional>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;

namespace {

std::optional<horolog::Loop> own_loop;

}  // namespace

extern "C" __attribute__((visibility("default"))) const Plugin plugin;

const Plugin plugin{
    .start = [](horolog::Timer& timer) { timer.start(0s); },
    .destroy = [](std::unique_ptr<horolog::Timer>& timer) { timer.reset(); },
    .set_timeout = [](horolog::Scheduler& scheduler,
                      void (*callback)()) { return scheduler.set_timeout(0s, callback); },
    .make_own_timer = [](void* place) { ::new (place) horolog::Timer(own_loop.emplace(), [] {}); },
    .destroy_own_timer =
        [](void* place) {
          const std::size_t pending = own_loop->pending();
          std::destroy_at(static_cast<horolog::Timer*>(place));
          own_loop.reset();
          return pending;
        },
    .use_default_deadline = [] { const horolog::Deadline deadline(20ms); },
};
