// A token bucket, with no callbacks. It is full at first, and gains a token every `per_token`, up to `burst`.
// Timing:   never early, and it does not drift: a waiter that wakes late does not delay the next.
// Order:    waiters are served in the order in which they came, threads and coroutines alike. Nobody
// overtakes
//           them, not even with a smaller count. One that gives up takes nothing, and the rest move up.
// Threads:  thread-safe on every scheduler. try_acquire() never waits, so it can be used under your own lock.
// Errors:   a `per_token` or a `burst` that is not positive throws std::invalid_argument. So does a count
// above
//           `burst`, which could never be served.
// Lifetime: it may outlive its scheduler. Destroying it ends every wait with false.
// Cost:     O(1), and no allocation.
//
//   horolog::RateLimiter limiter(scheduler, 10ms, 20);  // 100 a second, and up to 20 at once
//   if (!limiter.try_acquire()) return too_many_requests();
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <cstddef>
#include <memory>
#include <utility>

#include <horolog/chan/detail/awaiter.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {

class HOROLOG_EXPORT RateLimiter : chan::detail::Source {
  class HOROLOG_EXPORT Request final : public chan::detail::Case {
   public:
    Request(RateLimiter& limiter, std::size_t count);
    Request(Request&& other) : Request(other.limiter_, other.count_) {}  // NOLINT: the count has been checked
    ~Request() = default;

    bool try_commit() noexcept override;
    bool try_commit_without_source() noexcept override { return true; }
    void begin_waiting() noexcept override;
    void end_waiting() noexcept override {}  // it keeps its place
    void give_up() noexcept override;
    [[nodiscard]] Nanos deadline_on(const Timeline& clock) const noexcept override;

    [[nodiscard]] bool result() const noexcept { return is_granted_; }

   private:
    friend class RateLimiter;

    RateLimiter& limiter_;
    std::size_t count_;
    Nanos looks_again_at_ = never;
    bool is_granted_ = false;
  };

 public:
  RateLimiter(Scheduler& scheduler, Duration per_token, std::size_t burst);
  ~RateLimiter() { dismiss_visitors(); }

  // False, and nothing is taken, if it would have to wait.
  [[nodiscard]] bool try_acquire(std::size_t count = 1);

  // Blocks until it has the tokens. False if the stop came first.
  bool acquire(std::size_t count = 1, DeadlineToken stop = {});

  // The same for co_await, by the rules of chan::async_select().
  auto async_acquire(Scheduler& scheduler, std::size_t count = 1, DeadlineToken stop = {}) {
    return chan::detail::OperationAwaiter<Request>(scheduler, Request(*this, count), std::move(stop));
  }

 private:
  void serve_waiters(Nanos now) noexcept;
  void refill(Nanos now) noexcept;
  void tell_first_waiter() noexcept;
  [[nodiscard]] Nanos time_to_gain(std::size_t count) const noexcept;
  [[nodiscard]] Nanos time_of_having(std::size_t count) const noexcept;

  const std::shared_ptr<Timeline> clock_;
  const Nanos per_token_;
  const std::size_t burst_;
  std::size_t tokens_;  // this and all that follows is guarded by lock_
  Nanos counted_at_;    // the time at which there were exactly that many
  detail::List<Request> waiters_;
  Nanos last_served_by_ = long_ago;  // no waiter's turn is later than this
};

}  // namespace horolog

#endif
