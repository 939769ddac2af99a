// Sleeping on an address and waking those who do: what Mutex and Parker are made of.
#pragma once

#include <atomic>
#include <cstdint>

#include <horolog/time/nanos.hpp>

namespace horolog::os {

using Word = std::atomic<std::uint32_t>;

// Sleeps while the word holds `expected`, for at most the span. It may return for no reason.
void wait_on(const Word& word, std::uint32_t expected, Nanos span = never) noexcept;

// It uses only the address, so the word may be gone already. On Linux it is safe in a signal handler.
void wake_one(const Word* word) noexcept;

// For a forked child, which has none of the threads that were asleep.
void forget_sleepers() noexcept;

using detail::relax_cpu;

// A sleep and its wake-up cost about 20 us, and another thread often answers within two. So this looks for
// about that long. Returns whether the condition came to hold.
template <class Condition>
bool spin_until(Condition holds) noexcept {
  constexpr int spins = 100;
  for (int spin = 0; spin < spins; ++spin) {
    if (holds()) return true;
    relax_cpu();
  }
  return false;
}

}  // namespace horolog::os
