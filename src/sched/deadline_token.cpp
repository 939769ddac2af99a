#include <horolog/deadline_token.hpp>

namespace horolog {
namespace detail {

DeadlineState::Ref DeadlineState::try_retain() noexcept {
  std::size_t count = references_.load(std::memory_order_relaxed);
  while (count != 0 && !references_.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
  }
  return Ref(count != 0 ? this : nullptr);
}

// A state may hold the last reference to its parent, and so on up a chain of any length. Hence the loop.
void DeadlineState::release(DeadlineState* state) noexcept {
  while (state != nullptr && state->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    DeadlineState* const parent = std::exchange(state->parent_.state_, nullptr);
    delete state;
    state = parent;
  }
}

}  // namespace detail

Nanos DeadlineToken::limit_on(const Timeline& clock) const noexcept {
  const Timeline* const own = timeline();
  return own != nullptr ? clock.time_of(state_.get()->time(), *own) : never;
}

std::optional<std::chrono::nanoseconds> DeadlineToken::remaining() const noexcept {
  const Timeline* const own = timeline();
  if (own == nullptr) return std::nullopt;
  return std::chrono::nanoseconds(stop_requested() ? 0 : time_until(state_.get()->time(), own->now()));
}

bool DeadlineToken::sleep_until(Timeline& clock, Nanos time, Nanos spin) const {
  const std::shared_ptr<Timeline> outlives_the_scheduler = clock.shared_from_this();
  const Timeline* const own = timeline();
  const bool is_real_beside_sim = own != nullptr && own->kernel_clock() && !clock.kernel_clock();
  const Nanos real_timeout = is_real_beside_sim ? limit_on(default_timeline()) : never;
  for (;;) {
    const Nanos limit = limit_on(clock);
    if (stop_requested()) return false;
    wake::Parker parker("a sleep");
    parker.set_real_timeout(real_timeout);
    bool stopped_first = false;
    {
      const std::stop_callback on_stop(*this, [&] { stopped_first = parker.unpark(); });
      clock.park(parker, earlier_of(time, limit), time <= limit ? spin : 0);
    }
    if (stopped_first || time <= limit) return !stopped_first;
  }
}

}  // namespace horolog
