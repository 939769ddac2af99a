// The library's random choices. Each thread has a stream of its own, which a Sim seeds for the threads that
// use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <horolog/detail/export.hpp>

namespace horolog::detail {

// SplitMix64, so that a seed gives the same numbers with every standard library.
[[nodiscard]] constexpr std::uint64_t next_random(std::uint64_t& state) noexcept {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// One of `count` choices, which must be fewer than 2^32.
[[nodiscard]] constexpr std::size_t choose_below(std::size_t count, std::uint64_t random) noexcept {
  return static_cast<std::size_t>((random >> 32) * count >> 32);
}

// From this thread's stream. That is even, but not unpredictable: without a Sim it is the same in every run.
[[nodiscard]] HOROLOG_EXPORT std::uint64_t thread_random() noexcept;

// The same, but only while a Sim has seeded the stream. Otherwise the caller wants real randomness.
[[nodiscard]] HOROLOG_EXPORT std::optional<std::uint64_t> simulated_random() noexcept;

}  // namespace horolog::detail
