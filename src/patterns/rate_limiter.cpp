// Whoever has the lock serves the waiters whose time has come. So a waiter that is held up, as a coroutine is
// whose Loop is busy, does not hold up those behind it.

#include <horolog/patterns/rate_limiter.hpp>

#include <algorithm>
#include <cstdint>
#include <mutex>

namespace horolog {

RateLimiter::RateLimiter(Scheduler& scheduler, Duration per_token, std::size_t burst)
    : clock_(scheduler.timeline().shared_from_this()),
      per_token_(per_token.nanos()),
      burst_(burst),
      tokens_(burst),
      counted_at_(clock_->now()) {
  if (per_token_ <= 0) detail::throw_invalid_argument("a RateLimiter's time per token must be positive");
  if (burst_ == 0) detail::throw_invalid_argument("a RateLimiter's burst must be at least 1");
}

bool RateLimiter::try_acquire(std::size_t count) {
  Request request(*this, count);
  const std::lock_guard guard(lock_);
  return request.try_commit();
}

bool RateLimiter::acquire(std::size_t count, DeadlineToken stop) {
  Request request(*this, count);
  chan::detail::commit_unless(std::move(stop), request);
  return request.result();
}

Nanos RateLimiter::time_to_gain(std::size_t count) const noexcept {
  const bool overflows = count > static_cast<std::uint64_t>(never / per_token_);
  return overflows ? never : static_cast<Nanos>(count) * per_token_;
}

Nanos RateLimiter::time_of_having(std::size_t count) const noexcept {
  return saturating_add(counted_at_, time_to_gain(count > tokens_ ? count - tokens_ : 0));
}

// Each is served as of the time when its tokens were there, however late it is now. A request is the only
// case of its selection but a stop, and so can be committed even if something else has ended the wait.
void RateLimiter::serve_waiters(Nanos now) noexcept {
  while (!waiters_.empty() && time_of_having(waiters_.front().count_) <= now) {
    Request& first = *waiters_.pop_front();
    counted_at_ = time_of_having(first.count_);
    tokens_ -= std::min(tokens_, first.count_);
    first.is_granted_ = first.committed_by_partner = true;
    first.selection->end_wait();
  }
  tell_first_waiter();
}

// Its turn has come sooner than it thinks if one before it has given up.
void RateLimiter::tell_first_waiter() noexcept {
  if (waiters_.empty()) return;
  Request& first = waiters_.front();
  if (time_of_having(first.count_) < first.looks_again_at_) first.selection->end_wait();
}

void RateLimiter::refill(Nanos now) noexcept {
  const auto gained = static_cast<std::uint64_t>(time_until(now, counted_at_) / per_token_);
  if (gained >= burst_ - tokens_) {
    tokens_ = burst_;
    counted_at_ = now;
  } else {
    tokens_ += static_cast<std::size_t>(gained);
    counted_at_ += static_cast<Nanos>(gained) * per_token_;
  }
}

RateLimiter::Request::Request(RateLimiter& limiter, std::size_t count) : limiter_(limiter), count_(count) {
  if (count > limiter.burst_)
    detail::throw_invalid_argument("more tokens than a RateLimiter's burst are never there");
  source = &limiter;
  timeline = limiter.clock_.get();
  purpose = "a wait for a RateLimiter";
}

bool RateLimiter::Request::try_commit() noexcept {
  const Nanos now = timeline->now();
  limiter_.serve_waiters(now);
  if (is_granted_ || !limiter_.waiters_.empty()) return is_granted_ |= count_ == 0;
  limiter_.refill(now);
  is_granted_ = count_ <= limiter_.tokens_;
  if (is_granted_) limiter_.tokens_ -= count_;
  return is_granted_;
}

// Only the first knows its exact time. The others know a time by which they will have been served.
void RateLimiter::Request::begin_waiting() noexcept {
  const bool is_new = !listed();
  if (is_new) limiter_.waiters_.push_back(*this);
  if (this == &limiter_.waiters_.front()) {
    looks_again_at_ = limiter_.time_of_having(count_);
  } else if (is_new) {
    looks_again_at_ = saturating_add(limiter_.last_served_by_, limiter_.time_to_gain(count_));
  }
  if (is_new) limiter_.last_served_by_ = looks_again_at_;
}

void RateLimiter::Request::give_up() noexcept {
  if (!listed()) return;
  unlist();
  limiter_.tell_first_waiter();
}

Nanos RateLimiter::Request::deadline_on(const Timeline& /*clock*/) const noexcept { return looks_again_at_; }

}  // namespace horolog
