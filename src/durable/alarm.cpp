#include "durable/alarm.hpp"

#include <algorithm>

namespace horolog::durable::detail {

Alarm::Alarm(const Core& core, Bell& bell)
    : core_(core), bell_(bell), timer_(core.clock, [&bell] { bell.ring(); }) {
  if (!core.backend->traits.has_own_clock) wall_timer_.emplace(core.clock, [&bell] { bell.ring(); });
  core.backend->watch(*this);
}

Alarm::~Alarm() { core_.backend->unwatch(*this); }

void Alarm::hint(std::string_view kind, Micros wake) noexcept {
  if (wake >= next_.load() || (!kind.empty() && !core_.registry.has(kind))) return;
  lower_next(wake);
  bell_.ring();
}

void Alarm::lower_next(Micros wake) noexcept {
  Micros next = next_.load();
  while (wake < next && !next_.compare_exchange_weak(next, wake)) {
  }
}

Micros Alarm::store_now() const noexcept {
  return wall_timer_ ? floor_micros(wall_now(core_.clock))
                     : floor_micros(steady_now(core_.clock)) + store_offset_;
}

void Alarm::on_reply(const Reply& reply) noexcept {
  store_offset_ = reply.now - floor_micros(steady_now(core_.clock));
}

void Alarm::after_look(const Reply& reply, bool claimed, bool stalled) noexcept {
  constexpr Nanos millisecond = 1'000'000;
  const Backend::Traits& traits = core_.backend->traits;

  // PostgreSQL sends no notification for a timer that has an earlier one before it. If we have just claimed
  // that one, the other's commit may have been under way, so we look again after 20 ms, 160 ms and 1.3 s.
  if (claimed && traits.has_own_clock) {
    second_look_in_ = 20 * millisecond;
  } else if (steady_now(core_.clock) >= look_anyway_at_) {
    second_look_in_ = second_look_in_ < 1000 * millisecond ? second_look_in_ * 8 : never;
  }
  Nanos delay = earlier_of(traits.poll, second_look_in_);

  // No hint comes when another transaction lets go of a row.
  stalled_for_ = stalled ? std::clamp(stalled_for_ * 2, millisecond, 250 * millisecond) : 0;
  if (stalled) delay = earlier_of(delay, stalled_for_);

  look_anyway_at_ = saturating_add(steady_now(core_.clock), delay);
  lower_next((reply.more || reply.blocked) && !stalled ? -end_of_time : reply.next);
}

bool Alarm::is_time_to_look() const noexcept {
  return next_.load() <= store_now() || look_anyway_at_ <= steady_now(core_.clock);
}

void Alarm::sleep(Nanos until, Micros until_in_store, bool wants_to_look) {
  if (wants_to_look) {
    until = earlier_of(until, look_anyway_at_);
    until_in_store = earlier_of(until_in_store, next_.load());
  }
  if (wall_timer_) {
    until_in_store < end_of_time ? wall_timer_->start_at(wall_time_of(until_in_store)) : wall_timer_->stop();
  } else if (until_in_store < end_of_time) {
    until = earlier_of(until, nanos_of(until_in_store - store_offset_));
  }
  if (until != never) {
    timer_.start_at(to_time_point(until));
  } else if (timer_.stop() && core_.own_clock != nullptr) {
    core_.own_clock->post([] {});  // or its thread would wake once more, for the timers of the last run
  }
  bell_.wait();
}

}  // namespace horolog::durable::detail
