// Calls `attempt` until its result tests true, sleeping between calls, and returns the last result. Without
// a scheduler it uses the monotonic clock.
// Result:  anything with a bool conversion that means success: bool, std::optional, a pointer. A
//          std::error_code or an int status is true on failure, so return `!error` or `status == 0`.
// Ending:  it gives up, with no last sleep, after Backoff::attempts calls, and as soon as the token stops.
//          The first call is always made. An exception from `attempt` passes through.
// Threads: it blocks as sleep_for() does. In a callback or a coroutine use BackoffDelays instead.
//
//   const std::optional<Reply> reply = horolog::retry({.attempts = 5}, [&] { return fetch(url); });
#pragma once

#include <stop_token>

#include <horolog/patterns/backoff.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sleep.hpp>

namespace horolog {

template <class F>
concept AttemptWithTestableResult = requires(F& attempt) { static_cast<bool>(attempt()); };

// As ExpectedACallbackWithNoArguments: it puts the cause in the first line of the compiler's error.
struct ExpectedNoArgumentsAndAResultThatTestsTrue {
  template <class F>
    requires(!AttemptWithTestableResult<F>)
  ExpectedNoArgumentsAndAResultThatTestsTrue(const F& wrong);
};

namespace detail {

template <class F, class Sleep>
auto retry_with(const Backoff& backoff, F& attempt, const std::stop_token& stop, Sleep sleep) {
  BackoffDelays delays(backoff);
  checked_callback(attempt);
  for (;;) {
    auto result = attempt();
    if (result) return result;
    const auto delay = delays.next();
    if (!delay || !sleep(*delay) || stop.stop_requested()) return result;
  }
}

}  // namespace detail

template <AttemptWithTestableResult F>
auto retry(Scheduler& scheduler, const Backoff& backoff, F&& attempt, const std::stop_token& stop = {}) {
  return detail::retry_with(backoff, attempt, stop,
                            [&](Duration delay) { return sleep_for(scheduler, delay, stop); });
}

template <AttemptWithTestableResult F>
auto retry(const Backoff& backoff, F&& attempt, const std::stop_token& stop = {}) {
  return detail::retry_with(backoff, attempt, stop, [&](Duration delay) { return sleep_for(delay, stop); });
}

void retry(Scheduler&, const Backoff&, ExpectedNoArgumentsAndAResultThatTestsTrue,
           const std::stop_token& = {}) = delete;
void retry(const Backoff&, ExpectedNoArgumentsAndAResultThatTestsTrue, const std::stop_token& = {}) = delete;

}  // namespace horolog
