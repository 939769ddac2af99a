// The wheel that holds the AsioTimers of one execution context. It knows nothing of Asio itself: the waits
// and the alarm are interfaces, which <horolog/adapters/detail/asio_timer.inc> fills in for each flavour.
// Threads: thread-safe, except that one timer belongs to one thread at a time, as in Asio. No handler is
//          posted, moved or destroyed under the lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <horolog/detail/list.hpp>
#include <horolog/detail/mutex.hpp>
#include <horolog/queue/wheel.hpp>
#include <horolog/sim.hpp>
#include <horolog/timer.hpp>

namespace horolog::detail {

class AsioWait;

// A timer's part in the wheel. The first two are guarded by the wheel's lock, and the rest are the owner's.
struct AsioNode : queue::Node {
  List<AsioWait> waits;
  Nanos expiry = 0;
  const AsioWait* latest_wait = nullptr;  // it may be gone; null only if the node is not queued
};

// How a cancellation slot finds its wait. Whichever of the two ends first breaks the link, under the lock.
struct AsioCancelLink {
  std::atomic<AsioWait*> wait{nullptr};
};

// One call of async_wait.
class AsioWait : public ListItem {
 public:
  enum class Outcome : unsigned char {
    expired,
    cancelled,
    cancelled_last,  // no other wait was left, so call AsioWheel::rest_if_idle() before the handler
  };

  // Each of these takes over the wait. The first has the context call the handler, and the second drops it.
  virtual void complete() noexcept = 0;
  virtual void discard() noexcept = 0;

  Outcome outcome = Outcome::expired;
  AsioNode* node = nullptr;
  AsioCancelLink* cancel_link = nullptr;

 protected:
  ~AsioWait() = default;
};

// The one timer of Asio's own, which also keeps the context running. It is used under the wheel's lock.
class AsioAlarm {
 public:
  virtual void set(Nanos time) = 0;  // to call AsioWheel::expire() then, in place of any earlier setting
  virtual void clear() noexcept = 0;

 protected:
  ~AsioAlarm() = default;
};

class HOROLOG_EXPORT AsioWheel {
 public:
  explicit AsioWheel(AsioAlarm& alarm);

  [[nodiscard]] Nanos now() const noexcept;
  void sleep_until(Nanos time) const;

  // It takes over the wait, unless it throws.
  void add(AsioNode& node, AsioWait& wait, AsioCancelLink* cancel_link);

  // Each returns how many waits it cancelled. The first two leave the node where it is, because moving it at
  // the next add() costs less than removing it now.
  std::size_t expire_at(AsioNode& node, Nanos time) noexcept;
  std::size_t expire_after(AsioNode& node, Nanos span) noexcept;
  std::size_t cancel(AsioNode& node, std::size_t most = SIZE_MAX) noexcept;

  void cancel(AsioCancelLink& link) noexcept;
  void unlink(AsioCancelLink& link) noexcept;

  // Requires that `to` is not queued.
  void move(AsioNode& from, AsioNode& to) noexcept;

  void expire();

  // Clears the alarm if no wait is left, so that the context can run out of work.
  void rest_if_idle() noexcept;

  // Takes the time and the alarm from that Sim or, with null, goes back to real time. Pending waits keep the
  // time that they had left. Throws std::logic_error if it follows another already.
  void follow(Sim* sim);

  // The context is being destroyed. Drops every wait, now and from now on.
  void shut_down() noexcept;

 private:
  class Batch;

  void take(AsioNode& node, std::size_t most, Batch& batch) noexcept;
  void take(AsioWait& wait, Batch& batch) noexcept;
  void set_alarm(Nanos time);
  void clear_alarm() noexcept;

  Mutex mutex_;  // guards all but clock_, which changes only while no other thread uses the context
  std::size_t wait_count_ = 0;
  std::optional<Nanos> alarm_time_;
  AsioAlarm* alarm_;  // null once it has shut down
  std::shared_ptr<Timeline> clock_;
  std::unique_ptr<queue::Wheel> wheel_;
  std::unique_ptr<Timer> simulated_alarm_;
};

}  // namespace horolog::detail
