#include <horolog/wake/parker.hpp>

#include "wake/clock.hpp"
#include "wake/futex.hpp"
#include "wake/thread.hpp"
#include "wake/timer_slack.hpp"
#include "wake/waker.hpp"

namespace horolog::wake {

bool Parker::change(State from, State to) noexcept {
  std::uint32_t expected = from;
  return state_.compare_exchange_strong(expected, to);
}

bool Parker::unpark() noexcept {
  const std::uint32_t before = state_.exchange(ended);
  if (before == on_futex) futex_wake_all(&state_);
  if (before == on_waker) waker_.load(std::memory_order_relaxed)->interrupt();
  return before != ended;
}

void Parker::park_until(Nanos deadline) noexcept {
  // A sleep and its wake-up cost about 20 us, and a busy partner often answers within two.
  constexpr int spins = 100;
  Nanos left = time_until(deadline, read_clock(ClockId::monotonic));
  for (int spin = 0; spin < spins && left > 0 && !unparked(); ++spin) relax_cpu();
  if (left == 0 || !change(awake, on_futex)) return;

  const NoTimerSlack precise(left);
  while (left > 0 && !unparked()) {
    futex_wait(state_, on_futex, deadline);
    left = time_until(deadline, read_clock(ClockId::monotonic));
  }
  change(on_futex, awake);
}

void Parker::park_on(Waker& waker, Nanos deadline) {
  waker_.store(&waker, std::memory_order_relaxed);
  if (!change(awake, on_waker)) return;
  waker.wait_until(deadline);
  change(on_waker, awake);
}

}  // namespace horolog::wake
