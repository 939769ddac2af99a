// The wheel that holds the AsioTimers of one execution context. It knows nothing of Asio itself: the waits
// and the alarm are interfaces, which asio_wait.inc and asio_service.inc fill in for each flavour.
// Work:    each wait counts as its context's work by itself, so the alarm may be set and cleared freely.
// Alarm:   Asio runs one handler for each setting of the alarm, whether that rings or is cancelled. Where it
//          can, that handler delivers a wait, so that run_one() counts no handler that is not the user's.
// Threads: thread-safe, except that one timer belongs to one thread at a time, as in Asio. No handler is
//          posted, moved or destroyed under the lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <horolog/adapters/detail/asio_clock.hpp>
#include <horolog/detail/list.hpp>
#include <horolog/detail/mutex.hpp>
#include <horolog/detail/wake_sharing.hpp>
#include <horolog/queue/wheel.hpp>
#include <horolog/sim.hpp>
#include <horolog/timer.hpp>

namespace horolog::detail {

class AsioTimeMap;
class AsioWait;

// A timer's part in the wheel. The wheel's lock guards the base and `waits`, and the rest are the owner's.
struct AsioNode : queue::Node {
  List<AsioWait> waits;
  Nanos expiry = 0;
  const AsioWait* latest_wait = nullptr;  // it may be gone; null only if the node is not queued
  queue::Precision expiry_precision = queue::Precision::exact;
  std::uint32_t era = 0;  // in which the expiry was set; zero for one that means the same on every clock
};

// How a cancellation slot finds its wait. Whichever of the two ends first breaks the link, under the lock.
struct AsioCancelLink {
  std::atomic<AsioWait*> wait{nullptr};
};

// One call of async_wait.
class AsioWait : public ListItem {
 public:
  enum class Outcome : bool { expired, cancelled };

  // Each of these takes over the wait. Only a handler of the context may call deliver().
  virtual void post() noexcept = 0;     // has the context call deliver() later
  virtual void deliver() = 0;           // calls the handler, or dispatches it to its executor
  virtual void discard() noexcept = 0;  // drops the handler

  const bool is_direct;  // the handler runs on the io_context itself, and not on a strand or the like
  Outcome outcome = Outcome::expired;
  AsioNode* node = nullptr;
  AsioCancelLink* cancel_link = nullptr;
  std::uint64_t alarm_setting = 0;  // whose handler is to deliver this wait, if it is not posted

 protected:
  explicit AsioWait(bool direct) noexcept : is_direct(direct) {}
  ~AsioWait() = default;
};

// The one timer of Asio's own. It is used under the wheel's lock.
class AsioAlarm {
 public:
  // Replaces any earlier setting. Each leads to one call of AsioWheel::on_alarm(setting): at that time, or as
  // soon as it has been replaced or cleared.
  virtual void set(Nanos time, std::uint64_t setting) = 0;

  // False if the alarm has rung already.
  virtual bool clear() noexcept = 0;

 protected:
  ~AsioAlarm() = default;
};

class HOROLOG_EXPORT AsioWheel {
 public:
  explicit AsioWheel(AsioAlarm& alarm);

  [[nodiscard]] Nanos now() const noexcept;
  void sleep_until(Nanos time) const;

  // On the wheel's present clock, and as a timer of that scale shows it.
  [[nodiscard]] Nanos expiry_of(const AsioNode& node) const noexcept {
    return node.era == era_ ? node.expiry : carried_expiry_of(node);
  }
  [[nodiscard]] Nanos expiry_of(const AsioNode& node, AsioScale scale) const noexcept;

  // It takes over the wait, unless it throws.
  void add(AsioNode& node, AsioWait& wait, AsioCancelLink* cancel_link);

  // Each returns how many waits it cancelled. The first two leave the node where it is, because moving it at
  // the next add() costs less than removing it now. The first throws std::logic_error for a time of the wrong
  // clock, and then changes nothing.
  std::size_t expire_at(AsioNode& node, AsioExpiry expiry, AsioScale scale);
  std::size_t expire_after(AsioNode& node, Nanos span) noexcept;
  std::size_t cancel(AsioNode& node, std::size_t most = SIZE_MAX) noexcept;

  void cancel(AsioCancelLink& link) noexcept;
  void unlink(AsioCancelLink& link) noexcept;

  // Requires that `to` is not queued.
  void move(AsioNode& from, AsioNode& to) noexcept;

  // It may call one handler, and throws what that throws.
  void on_alarm(std::uint64_t setting);

  // Takes the time and the alarm from that Sim or, with null, goes back to real time. That begins an era, in
  // which each timer keeps the time that it had left. Throws std::logic_error if it follows another already.
  void follow(Sim* sim, std::shared_ptr<AsioTimeMap> times);

  // The context is being destroyed. Drops every wait, now and from now on.
  void shut_down() noexcept;
  [[nodiscard]] bool has_shut_down() const noexcept { return alarm_ == nullptr; }

 private:
  class Batch;

  [[nodiscard]] Nanos carried_expiry_of(const AsioNode& node) const noexcept;
  void carry_over(AsioNode& node) const noexcept;
  inline std::size_t set_expiry(AsioNode& node, Nanos time, Nanos delay) noexcept;
  void take(AsioNode& node, std::size_t most, Batch& batch) noexcept;
  void take(AsioWait& wait, Batch& batch) noexcept;
  void take_due(Batch& batch);
  inline std::size_t finish_cancelling(const AsioNode& node, Batch& batch) noexcept;
  bool leave_to_alarm(const AsioNode& node, Batch& batch) noexcept;
  void take_back_from_alarm(Batch& batch) noexcept;
  [[nodiscard]] AsioWait* take_left_to(std::uint64_t setting) noexcept;
  void on_simulated_alarm();
  void set_alarm(Nanos time);
  bool clear_alarm() noexcept;

  // These change only while no other thread uses the context.
  std::shared_ptr<Timeline> clock_;
  std::shared_ptr<AsioTimeMap> times_;  // null in real time
  std::uint32_t era_ = 1;
  std::vector<Nanos> shift_after_era_;  // from the first: how far the next era's clock was ahead

  Mutex mutex_;                       // guards all that follows
  std::size_t timed_wait_count_ = 0;  // those whose expiry is not `never`; without any, the alarm is clear
  std::optional<Nanos> alarm_time_;
  std::uint64_t alarm_setting_ = 0;     // the latest
  std::uint64_t setting_at_posts_ = 0;  // the latest when expired waits were last posted
  AsioAlarm* alarm_;                    // null once it has shut down
  List<AsioWait> left_to_alarm_;        // in the order of their alarm_setting
  WakeSharing sharing_{WakeSharing::default_coalesce};
  std::unique_ptr<queue::Wheel> wheel_;
  std::unique_ptr<Timer> simulated_alarm_;
};

}  // namespace horolog::detail
