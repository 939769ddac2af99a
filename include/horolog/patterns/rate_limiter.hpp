// A token bucket, with no callbacks. It is full at first, and gains tokens at its rate, up to `burst`.
// Bound:    in any span of time, at most the burst plus the rate go on. This comes before the other promises.
// Timing:   never early. A waiter that wakes up to 10 ms late counts as on time, so the rate does not drift.
//           One that is later gives its tokens back and keeps first place, and others may pass it meanwhile.
//           If it is that late twice, the others wait for it the next time, for up to a second. All the
//           coroutines of one Loop share that second.
// Order:    otherwise waiters are served in the order in which they came, threads and coroutines alike.
//           Nobody overtakes them, not even with a smaller count. One that gives up takes nothing.
//           A count of zero needs no token, and never waits.
// Wake-ups: where many waiters pass in a millisecond and the burst covers that, they share wake-ups as long
//           timers do.
// Threads:  thread-safe on every scheduler. try_acquire() never waits, so it can be used under your own lock.
// Errors:   a rate or a burst that is not positive throws std::invalid_argument. So does a count above the
//           burst, which could never be served, also in time_until().
// Lifetime: it may outlive its scheduler. Destroying it ends every wait with false.
// Cost:     O(1), and no allocation. While nobody waits, try_acquire() takes no lock.
//
//   horolog::RateLimiter limiter(scheduler, horolog::Rate{100, 1s}, 20);  // and up to 20 at once
//   if (!limiter.try_acquire()) return too_many_requests(limiter.time_until());
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <horolog/chan/detail/awaiter.hpp>
#include <horolog/chan/detail/waiter_groups.hpp>
#include <horolog/patterns/detail/open_bucket.hpp>
#include <horolog/patterns/rate.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {

class HOROLOG_EXPORT RateLimiter : chan::detail::Source {
  class HOROLOG_EXPORT Request final : public chan::detail::GroupedCase {
   public:
    Request(RateLimiter& limiter, std::size_t count);
    Request(Request&& other) : Request(other.limiter_, other.count_) {}  // NOLINT: the count has been checked
    ~Request() = default;

    bool try_commit() noexcept override;
    bool try_commit_without_source() noexcept override;
    void begin_waiting() noexcept override;
    void take_place() noexcept override { begin_waiting(); }
    void end_waiting() noexcept override {}  // it keeps its place
    void give_up() noexcept override;
    [[nodiscard]] Nanos deadline_on(const Timeline& clock) const noexcept override;

    [[nodiscard]] bool result() const noexcept { return state_ == State::served; }

   private:
    friend class RateLimiter;

    enum class State : unsigned char {
      fresh,
      queued,
      granted,  // its tokens have been set aside, and it has been woken
      late,     // it did not come for them in time
      served,
    };

    RateLimiter& limiter_;
    std::size_t count_;
    State state_ = State::fresh;
    bool has_looked_ = false;
    bool has_been_late_ = false;
    Nanos held_for_ = 0;         // how long the queue waits for it, once it has been late twice
    std::uint64_t arrival_ = 0;  // its number in the order of coming
    Nanos time_ = never;         // while queued, when it expects its tokens; once granted, when it had them
    std::uint64_t owed_up_to_it_ = 0;  // asked_ as it was with this one's count added
    Nanos slack_ = 0;                  // by which its wake-up may be put off, to be shared
    Nanos looks_again_at_ = never;
  };

 public:
  RateLimiter(Scheduler& scheduler, Rate rate, std::size_t burst);

  // With the time for each token. A fraction of a nanosecond counts too.
  RateLimiter(Scheduler& scheduler, Duration per_token, std::size_t burst)
      : RateLimiter(scheduler, Rate{1, per_token}, burst) {}
  template <class Rep, class Period>
  RateLimiter(Scheduler& scheduler, std::chrono::duration<Rep, Period> per_token, std::size_t burst)
      : RateLimiter(scheduler, rate_of(per_token, per_token), burst) {}

  // A negative burst is refused as zero is. Converted to std::size_t, it would be no limit at all.
  template <class Pace = Rate, std::signed_integral Count>
    requires std::convertible_to<Pace, Rate> || std::convertible_to<Pace, Duration>
  RateLimiter(Scheduler& scheduler, Pace pace, Count burst)
      : RateLimiter(scheduler, pace, burst > 0 ? static_cast<std::size_t>(burst) : 0) {}

  ~RateLimiter() { dismiss_visitors(); }

  // False, and nothing is taken, if it would have to wait.
  [[nodiscard]] bool try_acquire(std::size_t count = 1);

  // Blocks until it has the tokens. False if the stop came first.
  bool acquire(std::size_t count = 1, DeadlineToken stop = {});

  // The same for co_await, by the rules of chan::async_select().
  auto async_acquire(Scheduler& scheduler, std::size_t count = 1, DeadlineToken stop = {}) {
    return chan::detail::OperationAwaiter<Request>(scheduler, Request(*this, count), std::move(stop));
  }

  // From now on, also for those who are waiting. The tokens that it has stay.
  void set_rate(Rate rate);

  // How long until try_acquire(count) would succeed, after those who are waiting now, if nobody else comes.
  [[nodiscard]] std::chrono::nanoseconds time_until(std::size_t count = 1) const;

 private:
  [[nodiscard]] static Rate rate_of(Duration rounded, std::chrono::duration<double, std::nano> per_token);

  void check(std::size_t count) const;
  [[nodiscard]] bool take_at_once(std::size_t count) noexcept;
  Nanos serve(Request* looker) noexcept;
  void take_back_late_grants(Nanos now) noexcept;
  [[nodiscard]] bool grant_what_is_due(Nanos now, const Request* looker) noexcept;
  [[nodiscard]] bool waits_for(Request& first, Nanos now) noexcept;
  void give_up_waiting_for(Request& first) noexcept;
  void welcome_back(Request& late, Nanos now) noexcept;
  void enqueue(Request& request) noexcept;
  void dequeue(Request& request) noexcept;
  void announce() noexcept;
  void tell_those_in_front(Request& first, Nanos time) noexcept;
  void tell(Request& request, Nanos time) noexcept;
  [[nodiscard]] Nanos expected_time(const Request& request) const noexcept;
  [[nodiscard]] bool try_acquire_locked(std::size_t count) noexcept;
  [[nodiscard]] Request* first_waiter() const noexcept;
  [[nodiscard]] Nanos time_of_next_change() noexcept;
  [[nodiscard]] Nanos must_look_by(const Request& request, Nanos next_change) noexcept;

  const std::shared_ptr<Timeline> clock_;
  const std::size_t burst_;
  detail::TokenBucket bucket_;  // this and all down to groups_ is guarded by lock_
  std::uint64_t owed_ = 0;      // to those who are queued
  std::uint64_t asked_ = 0;     // by all who have queued so far; it wraps
  std::uint64_t arrivals_ = 0;
  detail::List<Request> returned_;       // they were late, and have first place again
  Request* latest_to_return_ = nullptr;  // null unless it is still among those
  detail::List<Request> waiting_;
  detail::List<Request> granted_;
  chan::detail::WaiterGroups groups_;
  detail::OpenBucket open_bucket_;  // while it is open it has the level, and bucket_ is out of date
};

}  // namespace horolog

#endif
