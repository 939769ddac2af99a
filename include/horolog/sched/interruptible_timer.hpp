// A single wait that any thread can cut short, on every driver and without allocating. It is the building
// block of awaiters: the callback runs once, where any callback would, at the deadline or after interrupt().
// Threads:  interrupt() is safe from any thread, before or after start_at(). The rest is as for Timer.
// Lifetime: as for Timer. No interrupt() may still be under way when it is destroyed.
#pragma once

#include <atomic>

#include <horolog/queue/list.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {
namespace detail {

// How another thread asks a Loop to make an entry due.
struct Mail : queue::ListItem {
  explicit Mail(Entry& about, bool starts_it) noexcept : entry(about), starts(starts_it) {}

  Entry& entry;
  bool starts;  // otherwise an entry that is not pending stays so
};

}  // namespace detail

class InterruptibleTimer {
 public:
  template <CallableWithNoArguments F>
  InterruptibleTimer(Scheduler& scheduler, F&& callback)
      : entry_(detail::as_role<detail::Role::timer>, &detail::core_of(scheduler), std::forward<F>(callback)) {
    entry_.core->attach();
  }

  InterruptibleTimer(const InterruptibleTimer&) = delete;
  InterruptibleTimer& operator=(const InterruptibleTimer&) = delete;
  ~InterruptibleTimer();

  // Returns false, and the callback will not run, if interrupt() came first. Otherwise the callback may run
  // on another thread and destroy this object before the call returns, and that is safe.
  [[nodiscard]] bool start_at(AnyTimePoint deadline);

  void interrupt() noexcept;

  [[nodiscard]] bool interrupted() const noexcept { return interrupted_.load(); }

 private:
  detail::Entry entry_;
  detail::Mail mail_{entry_, false};
  std::atomic<bool> interrupted_{false};
};

}  // namespace horolog
