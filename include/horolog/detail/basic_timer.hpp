// What Timer and Ticker have in common: owning an entry, stopping it, and asking about it.
// Each call first tries to do its work inline, which succeeds on a Loop, and otherwise calls the engine.
#pragma once

#include <chrono>
#include <optional>

#include <horolog/scheduler.hpp>

namespace horolog::detail {

// The engine's side of those calls.
namespace engine_calls {

HOROLOG_EXPORT void attach(Entry& entry);
HOROLOG_EXPORT void detach(Entry& entry) noexcept;
HOROLOG_EXPORT bool start(Entry& entry, Nanos delay, Nanos slack);
HOROLOG_EXPORT bool start_at(Entry& entry, Nanos deadline);
HOROLOG_EXPORT bool stop(Entry& entry) noexcept;
HOROLOG_EXPORT bool stop_and_wait(Entry& entry) noexcept;
[[nodiscard]] HOROLOG_EXPORT std::optional<TimePoint> deadline(const Entry& entry) noexcept;
[[nodiscard]] HOROLOG_EXPORT std::optional<std::chrono::nanoseconds> remaining(const Entry& entry) noexcept;

HOROLOG_EXPORT void wake_driver_by(TimerQueue& queue, Nanos deadline) noexcept;
HOROLOG_EXPORT void report_idle(TimerQueue& queue) noexcept;

}  // namespace engine_calls

template <class EntryType>
class BasicTimer {
 public:
  BasicTimer(const BasicTimer&) = delete;
  BasicTimer& operator=(const BasicTimer&) = delete;

  // True if this call prevented a run, even one that was due. Never waits for a callback.
  bool stop() noexcept {
    TimerQueue& queue = *entry_.queue;
    if (const TimerQueue::Claim claim(queue); claim) return cancel(queue);
    return engine_calls::stop(entry_);
  }

  // Also waits for a running callback, unless called from it, and ends stopped even if that restarts it.
  bool stop_and_wait() noexcept { return engine_calls::stop_and_wait(entry_); }

  [[nodiscard]] bool pending() const noexcept { return deadline().has_value(); }

  // Both are empty unless pending. The time remaining is never negative.
  [[nodiscard]] std::optional<TimePoint> deadline() const noexcept { return engine_calls::deadline(entry_); }
  [[nodiscard]] std::optional<std::chrono::nanoseconds> remaining() const noexcept {
    return engine_calls::remaining(entry_);
  }

 protected:
  template <Kind kind, class F>
  BasicTimer(KindTag<kind> tag, Scheduler& scheduler, F&& callback)
      : entry_(tag, queue_of(scheduler), std::forward<F>(callback)) {
    TimerQueue& queue = *entry_.queue;
    if (const TimerQueue::Claim claim(queue); claim) {
      ++queue.ref_count;
      queue.wheel.expect_new_node();
    } else {
      engine_calls::attach(entry_);
    }
  }

  ~BasicTimer() {
    TimerQueue& queue = *entry_.queue;
    if (const TimerQueue::Claim claim(queue); claim && !entry_.callback.empty()) {
      --queue.ref_count;  // never the last, since a claim is granted only while the Loop exists
      cancel(queue);
      return;
    }
    engine_calls::detach(entry_);
  }

  // These two require a Claim.
  [[gnu::always_inline]] bool arm(TimerQueue& queue, Nanos deadline) noexcept {
    const auto [was_pending, tell_driver] = queue.arm(entry_, deadline);
    if (tell_driver) [[unlikely]]
      engine_calls::wake_driver_by(queue, deadline);
    return was_pending;
  }

  [[gnu::always_inline]] bool cancel(TimerQueue& queue) noexcept {
    const auto [was_pending, tell_driver] = queue.cancel(entry_);
    if (tell_driver) [[unlikely]]
      engine_calls::report_idle(queue);
    return was_pending;
  }

  EntryType entry_;
};

}  // namespace horolog::detail
