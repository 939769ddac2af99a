// What C can do with any scheduler: its clocks and counts, timeouts, intervals and posts.

#include <bit>
#include <typeinfo>
#include <utility>

#include <horolog/loop.hpp>

#include "capi/convert.hpp"
#include "capi/owned_callback.hpp"

namespace capi = horolog::capi;

namespace horolog::capi {
namespace {

horolog_stats c_stats_of(const Stats& stats) noexcept {
  return {stats.fired, stats.wakeups, nanos_of(stats.max_lateness)};
}

TimerId timer_id_of(horolog_id id) noexcept { return std::bit_cast<TimerId>(id); }

// start(scheduler, callable) returns the id, if there is one.
template <class Callback, class Start>
horolog_status start_owned(horolog_scheduler* handle, Callback callback, void* data, horolog_callback release,
                           horolog_id* id, Start start) noexcept {
  give(id, {});
  return status_of([&] {
    Scheduler& scheduler = checked_scheduler(handle);
    auto callable = callable_of(callback, data);
    const auto accept = [&](auto owned) {
      give(id, std::bit_cast<horolog_id>(start(scheduler, std::move(owned))));
    };
    // A Loop's own thread writes the id, so nothing need wait. Nor may it: a forked child keeps a Loop's
    // callbacks, but not the thread that they would wait for.
    const bool others_wait = id != nullptr && typeid(scheduler) != typeid(Loop);
    if (release == nullptr && !others_wait) return accept(callable);
    OwnedCallback<decltype(callable)>::hand_over(callable, data, release, others_wait, accept);
  });
}

}  // namespace
}  // namespace horolog::capi

horolog_nanos horolog_now(const horolog_scheduler* scheduler) noexcept {
  return capi::nanos_of(capi::scheduler_of(scheduler).now());
}

horolog_nanos horolog_wall_now(const horolog_scheduler* scheduler) noexcept {
  return capi::nanos_of(capi::scheduler_of(scheduler).wall_now());
}

size_t horolog_pending(const horolog_scheduler* scheduler) noexcept {
  return capi::scheduler_of(scheduler).pending();
}

horolog_stats horolog_get_stats(const horolog_scheduler* scheduler) noexcept {
  return capi::c_stats_of(capi::scheduler_of(scheduler).stats());
}

horolog_stats horolog_take_stats(horolog_scheduler* scheduler) noexcept {
  return capi::c_stats_of(capi::scheduler_of(scheduler).take_stats());
}

horolog_status horolog_set_timeout(horolog_scheduler* scheduler, horolog_nanos delay,
                                   horolog_callback callback, void* data, horolog_callback release,
                                   horolog_id* id) noexcept {
  return capi::start_owned(scheduler, callback, data, release, id, [&](horolog::Scheduler& on, auto owned) {
    return on.set_timeout(capi::span_of(delay), std::move(owned));
  });
}

horolog_status horolog_set_interval(horolog_scheduler* scheduler, horolog_nanos period,
                                    horolog_tick_callback callback, void* data, horolog_callback release,
                                    horolog_id* id) noexcept {
  return capi::start_owned(scheduler, callback, data, release, id, [&](horolog::Scheduler& on, auto owned) {
    return on.set_interval(capi::span_of(period), std::move(owned));
  });
}

horolog_status horolog_post(horolog_scheduler* scheduler, horolog_callback callback, void* data,
                            horolog_callback release) noexcept {
  return capi::start_owned(scheduler, callback, data, release, nullptr,
                           [](horolog::Scheduler& on, auto owned) {
                             on.post(std::move(owned));
                             return horolog::TimerId();
                           });
}

bool horolog_clear(horolog_scheduler* scheduler, horolog_id id) noexcept {
  return capi::scheduler_of(scheduler).clear(capi::timer_id_of(id));
}

bool horolog_unref(horolog_scheduler* scheduler, horolog_id id) noexcept {
  return capi::scheduler_of(scheduler).unref(capi::timer_id_of(id));
}

bool horolog_ref(horolog_scheduler* scheduler, horolog_id id) noexcept {
  return capi::scheduler_of(scheduler).ref(capi::timer_id_of(id));
}
