#include <horolog/patterns/backoff.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>

#include <horolog/detail/random.hpp>

namespace horolog {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) detail::throw_invalid_argument(rule);
}

// Rounds to the nearest, which hides the error in a factor such as 1.1. `value` is not negative.
Nanos at_most(Nanos limit, long double value) noexcept {
  return value >= static_cast<long double>(limit) ? limit : static_cast<Nanos>(std::round(value));
}

// It differs between objects, processes and machines, which is all that jitter needs. std::random_device can
// need a descriptor, and the lack of those is a common reason to retry.
std::uint64_t seed_of_this_moment(const void* owner) noexcept {
  static constinit std::atomic<std::uint64_t> count{0};
  std::uint64_t seed = count.fetch_add(1, std::memory_order_relaxed);
  for (const std::int64_t part : {std::int64_t{std::chrono::steady_clock::now().time_since_epoch().count()},
                                  std::int64_t{std::chrono::system_clock::now().time_since_epoch().count()},
                                  static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(owner))}) {
    seed = detail::next_random(seed) ^ static_cast<std::uint64_t>(part);
  }
  return seed;
}

}  // namespace

BackoffDelays::BackoffDelays(const Backoff& options) : options_(options) {
  require(options.first.nanos() >= 0, "Backoff::first must not be negative");
  require(options.max >= options.first, "Backoff::max (30 s unless given) must be at least Backoff::first");
  require(std::isfinite(options.factor) && options.factor >= 1,
          "Backoff::factor must be finite and at least 1");
  require(options.jitter >= 0 && options.jitter <= 1, "Backoff::jitter must be from 0 to 1");
  require(options.attempts != 0, "Backoff::attempts must be at least 1; Backoff::forever sets no limit");
  reset();
}

void BackoffDelays::reset() noexcept {
  given_ = 0;
  uncut_ = static_cast<long double>(options_.first.nanos());
}

std::optional<std::chrono::nanoseconds> BackoffDelays::next() {
  if (options_.attempts != Backoff::forever && given_ + 1 == options_.attempts) return std::nullopt;
  Nanos delay = at_most(options_.max.nanos(), uncut_);
  if (options_.jitter > 0 && delay != never) {
    delay = at_most(delay, static_cast<long double>(delay) * (1 - options_.jitter * random_share()));
  }
  // Zero cannot be multiplied into anything, so after one immediate retry the default delays follow.
  const bool grows_from_zero = uncut_ == 0 && options_.factor > 1;
  uncut_ =
      std::min(grows_from_zero ? static_cast<long double>(Backoff().first.nanos()) : uncut_ * options_.factor,
               static_cast<long double>(options_.max.nanos()));
  ++given_;
  return std::chrono::nanoseconds(delay);
}

// It is seeded on first use. So a first attempt that succeeds pays nothing, and copies or forks that are made
// until then do not march in step.
double BackoffDelays::random_share() {
  if (!options_.seed) options_.seed = detail::simulated_random();
  if (!options_.seed) options_.seed = seed_of_this_moment(this);
  return static_cast<double>(detail::next_random(*options_.seed) >> 11) * 0x1p-53;
}

}  // namespace horolog
