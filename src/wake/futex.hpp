// The two futex operations that locks and parking need.
#pragma once

#include <atomic>
#include <cstdint>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

// Sleeps while the word holds `expected`, at most until the monotonic deadline. It may return for no reason.
void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected, Nanos deadline) noexcept;

// The word may be gone already: the kernel uses only its address.
void futex_wake_all(const std::atomic<std::uint32_t>* word) noexcept;

}  // namespace horolog::wake
