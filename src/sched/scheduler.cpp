#include <horolog/scheduler.hpp>

#include <algorithm>
#include <span>

#include "sched/engine.hpp"
#include "sched/shard.hpp"

namespace horolog {

using detail::Engine;

void Scheduler::open(Engine* const* engines, std::size_t count) noexcept {
  engines_ = engines;
  engine_count_ = count;
  if (count == 1) only_core_ = *engines;
}

void Scheduler::close() noexcept {
  for (const auto step :
       {&Engine::refuse_new_work, &Engine::stop_driving, &Engine::drop_pending, &Engine::release}) {
    for (Engine* const engine : std::span(engines_, engine_count_)) (engine->*step)();
  }
}

std::size_t Scheduler::shard_of_this_thread() const noexcept {
  return engine_count_ == 1 ? 0 : detail::shard_preference() % engine_count_;
}

detail::Core& Scheduler::core_of_this_thread() const noexcept { return *engines_[shard_of_this_thread()]; }

Timeline& Scheduler::timeline() const noexcept { return engines_[0]->timeline(); }

TimePoint Scheduler::now() const noexcept { return to_time_point(engines_[shard_of_this_thread()]->now()); }

WallTime Scheduler::wall_now() const noexcept { return to_wall_time(timeline().wall_now()); }

std::size_t Scheduler::pending() const noexcept {
  std::size_t total = 0;
  for (Engine* const engine : std::span(engines_, engine_count_)) total += engine->pending();
  return total;
}

Stats Scheduler::stats() const noexcept {
  Stats total;
  for (Engine* const engine : std::span(engines_, engine_count_)) {
    const Stats part = engine->stats();
    total.fired += part.fired;
    total.wakeups += part.wakeups;
    total.max_lateness = std::max(total.max_lateness, part.max_lateness);
  }
  return total;
}

TimerId Scheduler::start_owned(detail::Callback& callback, Nanos span) {
  const std::size_t shard = shard_of_this_thread();
  TimerId id = engines_[shard]->start_owned(callback, span);
  if (id) id.shard_ = static_cast<std::uint32_t>(shard);
  return id;
}

bool Scheduler::clear(TimerId id) noexcept {
  return id.shard_ < engine_count_ && engines_[id.shard_]->clear(id);
}

void Scheduler::post_erased(detail::Callback& callback) { engines_[shard_of_this_thread()]->post(callback); }

}  // namespace horolog
