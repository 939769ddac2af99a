// A timeout as a std::stop_token: the token stops when the time is up, when the parent token stops, or on
// cancel(). Without a scheduler it uses Runtime::global().
// Timing:   never early. One whose time is up already is stopped from the start.
// Threads:  construct and destroy it where the scheduler's timers may be used. The rest, and stopping the
//           parent, is safe from any thread. On expiry, stop callbacks run where a timer's callback would, so
//           a thread that blocks on the token needs a scheduler that another thread drives.
// Lifetime: as for Timer, and its own stop callbacks may destroy it. That leaves the token as it is, for
//           good: call cancel() first if work that holds the token should end.
//
//   horolog::Deadline request(runtime, 2s, shutdown.get_token());
//   if (!ready.wait(lock, request.token(), has_reply)) return request.expired() ? timed_out : cancelled;
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <stop_token>

#include <horolog/sched/interruptible_timer.hpp>

namespace horolog {

class HOROLOG_EXPORT Deadline {
 public:
  Deadline(Scheduler& scheduler, Duration timeout, const std::stop_token& parent = {});
  Deadline(Scheduler& scheduler, AnyTimePoint time, const std::stop_token& parent = {});
  explicit Deadline(Duration timeout, const std::stop_token& parent = {});
  explicit Deadline(AnyTimePoint time, const std::stop_token& parent = {});

  [[nodiscard]] std::stop_token token() const noexcept { return source_.get_token(); }

  // Whether its own time running out is what stopped the token, and not the parent or cancel().
  [[nodiscard]] bool expired() const noexcept;

  // Stops the token now. Stop callbacks run inside this call, as they do in request_stop().
  void cancel() noexcept;

  // Its own; a parent's may be earlier.
  [[nodiscard]] TimePoint deadline() const noexcept { return to_time_point(time_); }

  // For a call that takes a timeout instead of a token. Zero once the token has stopped.
  [[nodiscard]] std::chrono::nanoseconds remaining() const noexcept;

 private:
  enum class Outcome : unsigned char { open, expired, cancelled };

  struct Cancel {
    Deadline& deadline;
    void operator()() const noexcept { deadline.cancel(); }
  };

  [[nodiscard]] bool decide(Outcome outcome) noexcept;
  void expire() noexcept;

  std::shared_ptr<const Timeline> timeline_;
  Nanos time_;
  std::stop_source source_;
  std::atomic<Outcome> outcome_{Outcome::open};  // the first cause wins
  // Last, because their destructors wait for other threads that are using the members above.
  InterruptibleTimer timer_;
  std::stop_callback<Cancel> on_parent_stop_;
};

}  // namespace horolog
