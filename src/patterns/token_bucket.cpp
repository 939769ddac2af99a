#include <horolog/patterns/detail/token_bucket.hpp>

#include <algorithm>
#include <numeric>

namespace horolog::detail {

TokenBucket::TokenBucket(Rate rate, std::uint64_t burst, Nanos now)
    : burst_(burst), tokens_(burst), counted_at_(now) {
  check(rate);
  set_rate(rate);
  if (burst == 0) throw_invalid_argument("a RateLimiter's burst must be at least 1");
}

// A count with its top bit set was a negative number before it was converted.
void TokenBucket::check(Rate rate) {
  if (static_cast<std::int64_t>(rate.count) <= 0)
    throw_invalid_argument("the count of a RateLimiter's rate must be at least 1, and below 2^63");
  if (rate.per.nanos() <= 0)
    throw_invalid_argument("the span of a RateLimiter's rate, or its time per token, must be positive");
}

// In lowest terms, the products below nearly always fit in 64 bits.
void TokenBucket::set_rate(Rate rate) noexcept {
  const auto per = static_cast<std::uint64_t>(rate.per.nanos());
  const std::uint64_t common = std::gcd(rate.count, per);
  fraction_ = multiply_and_divide(fraction_, per / common, per_).whole;
  count_ = rate.count / common;
  per_ = per / common;
}

// What is missing is (count - tokens - 1) * per + (per - fraction), in parts of which each nanosecond brings
// count_.
Nanos TokenBucket::time_of_having(std::uint64_t count) const noexcept {
  if (has(count)) return counted_at_;
  const Quotient of_whole = multiply_and_divide(count - tokens_ - 1, per_, count_);
  const std::uint64_t parts = of_whole.rest + (per_ - fraction_);
  const std::uint64_t span = saturating_sum(of_whole.whole, (parts - 1) / count_ + 1);
  return saturating_add(counted_at_, static_cast<Nanos>(std::min<std::uint64_t>(span, never)));
}

Nanos TokenBucket::time_to_gain(std::uint64_t count) const noexcept {
  return static_cast<Nanos>(std::min<std::uint64_t>(multiply_and_divide(count, per_, count_).whole, never));
}

std::uint64_t TokenBucket::gain_until(Nanos time) noexcept {
  const Quotient gained = multiply_and_divide(static_cast<std::uint64_t>(time - counted_at_), count_, per_);
  counted_at_ = time;
  fraction_ += gained.rest;
  if (fraction_ < per_) return gained.whole;
  fraction_ -= per_;
  return saturating_sum(gained.whole, 1);
}

void TokenBucket::add(std::uint64_t count) noexcept {
  tokens_ = std::min(saturating_sum(tokens_, count), burst_);
  if (tokens_ == burst_) fraction_ = 0;
}

void TokenBucket::refill(Nanos now) noexcept {
  if (now > counted_at_) add(gain_until(now));
}

// The time of having them is rounded up, and what that last part of a nanosecond brings must not overflow.
void TokenBucket::take(std::uint64_t count) noexcept {
  if (has(count)) {
    highest_ = std::max(highest_, tokens_ + (fraction_ != 0 ? 1 : 0));
    tokens_ -= count;
    return;
  }
  highest_ = std::max(highest_, count);
  const std::uint64_t spare = gain_until(time_of_having(count)) - (count - tokens_);
  tokens_ = 0;
  add(spare);
}

void TokenBucket::give_back(std::uint64_t count) noexcept {
  count = std::min(count, burst_ - highest_);
  highest_ += count;
  add(count);
}

}  // namespace horolog::detail
