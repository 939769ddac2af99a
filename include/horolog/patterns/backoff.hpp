// Exponential backoff with jitter: the options, and the delays that they give, one by one.
// Timing:  delay n is first * factor^n, capped at max, and then shortened by the jitter. It cannot overflow.
// Threads: plain values; they read no clock.
// Errors:  options that make no sense throw std::invalid_argument, naming the field.
//
//   horolog::BackoffDelays delays({.first = 50ms, .attempts = 5});
//   if (const auto delay = delays.next()) reconnect.start(*delay);  // on each failure
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <horolog/time/duration.hpp>

namespace horolog {

struct Backoff {
  static constexpr std::size_t forever = SIZE_MAX;

  Duration first = std::chrono::milliseconds(100);  // not negative; after 0 comes this default
  Duration max = std::chrono::seconds(30);          // at least `first`
  double factor = 2;                                // at least 1
  double jitter = 0.5;                              // from 0 to 1: shortens a delay by up to this share
  std::size_t attempts = 10;                        // the first one included, so there is one delay fewer
  std::optional<std::uint64_t> seed{};  // makes the jitter repeatable; by default a Sim's, or random
};

class HOROLOG_EXPORT BackoffDelays {
 public:
  BackoffDelays() : BackoffDelays(Backoff{}) {}
  explicit BackoffDelays(const Backoff& options);

  // After a failed attempt: how long to wait before the next, or nothing if that was the last.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> next();

  // After a success: back to the first delay, with every attempt left. The jitter does not repeat itself.
  void reset() noexcept;

 private:
  [[nodiscard]] double random_share();

  Backoff options_;  // its seed is the generator's state
  std::size_t given_ = 0;
  long double uncut_ = 0;  // the next delay before jitter; fractions are kept, so that a small one grows too
};

}  // namespace horolog

#endif
