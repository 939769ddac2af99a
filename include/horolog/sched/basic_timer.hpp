// What Timer and Ticker have in common: owning an entry, stopping it, and asking about it.
#pragma once

#include <chrono>
#include <optional>

#include <horolog/scheduler.hpp>

namespace horolog::detail {

bool stop_and_wait(Entry& entry) noexcept;
[[nodiscard]] std::optional<TimePoint> deadline_of(const Entry& entry) noexcept;
[[nodiscard]] std::optional<std::chrono::nanoseconds> time_left(const Entry& entry) noexcept;

template <class EntryType>
class BasicTimer {
 public:
  BasicTimer(const BasicTimer&) = delete;
  BasicTimer& operator=(const BasicTimer&) = delete;

  // True if this call prevented a run, even one that was due. Never waits for a callback.
  bool stop() noexcept { return Core::of(entry_).stop(entry_); }

  // Also waits for a running callback, unless called from it, and ends stopped even if that restarts it.
  bool stop_and_wait() noexcept { return detail::stop_and_wait(entry_); }

  [[nodiscard]] bool pending() const noexcept { return deadline().has_value(); }

  // Both are empty unless pending. The time remaining is never negative.
  [[nodiscard]] std::optional<TimePoint> deadline() const noexcept { return deadline_of(entry_); }
  [[nodiscard]] std::optional<std::chrono::nanoseconds> remaining() const noexcept {
    return time_left(entry_);
  }

 protected:
  template <class RoleTag, class F>
  BasicTimer(RoleTag role, Scheduler& scheduler, F&& callback)
      : entry_(role, &core_of(scheduler), std::forward<F>(callback)) {
    entry_.core->attach(entry_);
  }

  ~BasicTimer() { entry_.core->detach(entry_); }

  EntryType entry_;
};

}  // namespace horolog::detail
