// A timeout as a stop token: the token stops when the time is up, when the parent token stops, or on
// cancel(). Timing:   never early. One whose time is up already is stopped from the start. If the parent is
// another
//           Deadline's token on the same clock, it takes the earlier of the two times.
// Threads:  construct and destroy it where the scheduler's timers may be used. The rest, and stopping the
//           parent, is safe from any thread. On expiry, stop callbacks run where a timer's callback would.
//           Without a scheduler they run on the library's own threads, and one that blocks delays no other
//           Deadline by more than a few milliseconds.
// Lifetime: as for Timer, and its own stop callbacks may destroy it. Destroying it before its time disarms
// it, so
//           the token never stops: call cancel() first if work that holds the token should end.
//
//   horolog::Deadline request(2s, shutdown.get_token());
//   if (!ready.wait(lock, request.token(), has_reply)) return request.expired() ? timed_out : cancelled;
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>

#include <horolog/deadline_token.hpp>
#include <horolog/sched/interruptible_timer.hpp>

namespace horolog {

class HOROLOG_EXPORT Deadline {
 public:
  Deadline(Scheduler& scheduler, Duration timeout, const DeadlineToken& parent = {});
  Deadline(Scheduler& scheduler, AnyTimePoint time, const DeadlineToken& parent = {});
  explicit Deadline(Duration timeout, const DeadlineToken& parent = {});
  explicit Deadline(AnyTimePoint time, const DeadlineToken& parent = {});

  // For a time that a peer gives, as gRPC does. It is converted once, so later steps of the clock do not move
  // it.
  Deadline(Scheduler& scheduler, AnyWallTime time, const DeadlineToken& parent = {});
  explicit Deadline(AnyWallTime time, const DeadlineToken& parent = {});

  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  [[nodiscard]] DeadlineToken token() const noexcept { return {source_.get_token(), timeline_, time_}; }

  // Whether its time came before any cancel() or stop of the parent. It goes by the clock, so it does not
  // matter whether the scheduler has had a turn since.
  [[nodiscard]] bool expired() const noexcept;

  // Stops the token now. Stop callbacks run inside this call, as they do in request_stop().
  void cancel() noexcept;

  [[nodiscard]] TimePoint deadline() const noexcept { return to_time_point(time_); }

  // For a call that takes a timeout instead of a token. Zero once the token has stopped.
  [[nodiscard]] std::chrono::nanoseconds remaining() const noexcept;

 private:
  enum class Outcome : unsigned char { open, expired, cancelled };
  enum class StopsOn : unsigned char { scheduler, service_workers };

  struct Cancel {
    Deadline& deadline;
    void operator()() const noexcept { deadline.cancel(); }
  };

  Deadline(StopsOn stops_on, Scheduler& scheduler, Nanos time, const DeadlineToken& parent);

  bool decide(Outcome outcome) const noexcept;
  void on_time() noexcept;
  void hand_to_next_worker();

  std::shared_ptr<Timeline> timeline_;
  Nanos time_;
  std::stop_source source_;
  mutable std::atomic<Outcome> outcome_{Outcome::open};  // the first cause wins
  StopsOn stops_on_;
  std::size_t workers_tried_ = 0;  // this and the next belong to the timer's callback
  TimerId handed_over_;
  // Last, because their destructors wait for other threads that are using the members above.
  std::optional<InterruptibleTimer> timer_;
  std::optional<std::stop_callback<Cancel>> on_parent_stop_;
};

}  // namespace horolog

#endif
