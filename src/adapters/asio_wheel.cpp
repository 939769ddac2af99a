#include <horolog/adapters/detail/asio_wheel.hpp>

#include <mutex>

#include <horolog/adapters/detail/asio_simulation.hpp>
#include <horolog/deadline_token.hpp>

#include "asio_time_map.hpp"

namespace horolog::detail {

namespace {

using Outcome = AsioWait::Outcome;

// Among many timers a wait is seldom in the cache, and it can load while the clock is read. The range takes
// in the headers on both sides, which freeing it will read.
void prefetch_wait(const AsioWait* wait) noexcept {
  if (wait == nullptr) return;
  for (const int offset : {-8, 56, 120}) prefetch(reinterpret_cast<const char*>(wait) + offset);
}

}  // namespace

// The waits that a call has taken. It is declared before the lock, and so posts them after unlocking.
class AsioWheel::Batch {
 public:
  explicit Batch(Outcome its_outcome) noexcept : outcome(its_outcome) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  ~Batch() {
    while (AsioWait* const wait = waits.pop_front()) wait->post();
  }

  // Whether the alarm's handler can deliver the first wait, while the others are posted. On a strand those
  // would get ahead of it.
  [[nodiscard]] bool can_deliver_first() noexcept {
    return size == 1 || (size > 1 && waits.front().is_direct);
  }

  List<AsioWait> waits;
  std::size_t size = 0;
  const Outcome outcome;
};

AsioWheel::AsioWheel(AsioAlarm& alarm)
    : clock_(default_timeline().shared_from_this()),
      alarm_(&alarm),
      wheel_(std::make_unique<queue::Wheel>(now())) {}

Nanos AsioWheel::now() const noexcept { return clock_->now(); }

void AsioWheel::sleep_until(Nanos time) const {
  if (!AsioSimulation::advance_if_on(*clock_, time)) DeadlineToken().sleep_until(*clock_, time);
}

Nanos AsioWheel::carried_expiry_of(const AsioNode& node) const noexcept {
  Nanos expiry = node.expiry;
  if (node.era == 0 || expiry == never) return expiry;
  for (std::uint32_t era = node.era; era != era_; ++era)
    expiry = saturating_add(expiry, shift_after_era_[era - 1]);
  return earlier_of(expiry, never - 1);
}

void AsioWheel::carry_over(AsioNode& node) const noexcept {
  if (node.era == era_ || node.era == 0) return;
  node.expiry = carried_expiry_of(node);
  node.era = era_;
}

Nanos AsioWheel::expiry_of(const AsioNode& node, AsioScale scale) const noexcept {
  return times_ && node.era != 0 ? on_scale(scale, expiry_of(node)) : expiry_of(node);
}

void AsioWheel::set_alarm(Nanos time) {
  alarm_time_.reset();  // should this fail, the next wait or the handler of the old setting tries again
  ++alarm_setting_;
  if (simulated_alarm_) {
    simulated_alarm_->start_at(to_time_point(time));
  } else {
    alarm_->set(time, alarm_setting_);
  }
  alarm_time_ = time;
}

// True if that kept the alarm from ringing.
bool AsioWheel::clear_alarm() noexcept {
  if (!std::exchange(alarm_time_, std::nullopt)) return false;
  return simulated_alarm_ ? simulated_alarm_->stop() : alarm_->clear();
}

// The alarm comes before the wait is listed, since only that can throw. A node with no waits does no harm.
void AsioWheel::add(AsioNode& node, AsioWait& wait, AsioCancelLink* cancel_link) {
  std::unique_lock lock(mutex_);
  if (alarm_ == nullptr) {
    lock.unlock();
    return wait.discard();
  }
  carry_over(node);
  node.latest_wait = &wait;
  wheel_->schedule(node, node.expiry, node.expiry_precision);
  if (node.expiry != never) {
    const bool shares = node.expiry_precision == queue::Precision::coarse && sharing_.puts_off(node.expiry);
    const Nanos due_at = shares ? sharing_.horizon() : node.expiry;
    // The wheel takes thousands of restarts for a crowd, but a lone timer needs no chore.
    const Nanos needed_at = timed_wait_count_ == 0 ? due_at : earlier_of(due_at, wheel_->next_chore());
    if (!alarm_time_ || needed_at < *alarm_time_) set_alarm(needed_at);
    ++timed_wait_count_;
  }

  wait.node = &node;
  wait.cancel_link = cancel_link;
  if (cancel_link != nullptr) cancel_link->wait.store(&wait, std::memory_order_relaxed);
  node.waits.push_back(wait);
}

void AsioWheel::take(AsioWait& wait, Batch& batch) noexcept {
  if (wait.cancel_link != nullptr) wait.cancel_link->wait.store(nullptr, std::memory_order_release);
  wait.unlist();
  wait.outcome = batch.outcome;
  batch.waits.push_back(wait);
  ++batch.size;
  if (wait.node->deadline() != never) --timed_wait_count_;
}

void AsioWheel::take(AsioNode& node, std::size_t most, Batch& batch) noexcept {
  for (; most != 0 && !node.waits.empty(); --most) take(node.waits.front(), batch);
}

// Clears the alarm if the batch has taken the last timed wait. Returns how many waits count as cancelled.
inline std::size_t AsioWheel::finish_cancelling(const AsioNode& node, Batch& batch) noexcept {
  if (timed_wait_count_ == 0 && leave_to_alarm(node, batch)) return batch.size;
  if (!left_to_alarm_.empty() && batch.size != 0) take_back_from_alarm(batch);
  return batch.size;
}

// A post to a strand must not get ahead of a wait that was cancelled earlier, so those are posted first.
void AsioWheel::take_back_from_alarm(Batch& batch) noexcept {
  List<AsioWait> in_order;
  while (!left_to_alarm_.empty() && !left_to_alarm_.front().is_direct)
    in_order.push_back(*left_to_alarm_.pop_front());
  in_order.append(batch.waits);
  batch.waits.append(in_order);
}

// Clearing the alarm queues its handler, which can then stand in for the post of the first wait. If the alarm
// has rung for this node, that handler is queued already, and by Asio's rule it is too late to cancel.
bool AsioWheel::leave_to_alarm(const AsioNode& node, Batch& batch) noexcept {
  if (!alarm_time_) return false;
  const bool is_for_node = node.deadline() <= *alarm_time_;
  const bool has_rung = !clear_alarm();
  if (simulated_alarm_ || !batch.can_deliver_first() || (has_rung && !is_for_node)) return false;
  if (has_rung) {
    for (AsioWait& wait : batch.waits) wait.outcome = Outcome::expired;
    batch.size = 0;
  }
  batch.waits.front().alarm_setting = alarm_setting_;
  left_to_alarm_.push_back(*batch.waits.pop_front());
  return true;
}

AsioWait* AsioWheel::take_left_to(std::uint64_t setting) noexcept {
  for (AsioWait& wait : left_to_alarm_) {
    if (wait.alarm_setting > setting) break;
    if (wait.alarm_setting != setting) continue;
    wait.unlist();
    return &wait;
  }
  return nullptr;
}

HOROLOG_ALWAYS_INLINE inline std::size_t AsioWheel::set_expiry(AsioNode& node, Nanos time,
                                                               Nanos delay) noexcept {
  node.expiry = time;
  node.expiry_precision = WakeSharing::precision_for(delay);
  if (node.latest_wait == nullptr) return 0;
  Batch batch(Outcome::cancelled);
  const std::lock_guard lock(mutex_);
  take(node, SIZE_MAX, batch);
  return finish_cancelling(node, batch);
}

std::size_t AsioWheel::expire_after(AsioNode& node, Nanos span) noexcept {
  prefetch_wait(node.latest_wait);
  node.era = era_;
  return set_expiry(node, saturating_add(now(), span), span);
}

std::size_t AsioWheel::expire_at(AsioNode& node, AsioExpiry expiry, AsioScale scale) {
  prefetch_wait(node.latest_wait);
  Nanos time = expiry.nanos;
  const bool is_on_a_clock = !is_on_no_clock(time);
  if (is_on_a_clock && times_) {
    if (!expiry.is_on_sim_scale) time = times_->to_sim_time(scale, time, &node);
  } else if (is_shifted(AsioScale::sim, time) && AsioTimes::now(AsioScale::shifted) >= asio_shift) {
    throw_logic_error("this time is virtual, but the timer's context has no AsioSim");
  }
  node.era = is_on_a_clock ? era_ : 0;
  return set_expiry(node, time, saturating_sub(time, now()));
}

std::size_t AsioWheel::cancel(AsioNode& node, std::size_t most) noexcept {
  if (node.latest_wait == nullptr) return 0;
  Batch batch(Outcome::cancelled);
  const std::lock_guard lock(mutex_);
  take(node, most, batch);
  if (node.waits.empty()) {
    wheel_->remove(node);
    node.latest_wait = nullptr;
  }
  return finish_cancelling(node, batch);
}

// A slot may outlive the context, but its link has been broken by then.
void AsioWheel::cancel(AsioCancelLink& link) noexcept {
  Batch batch(Outcome::cancelled);
  const std::lock_guard lock(mutex_);
  AsioWait* const wait = link.wait.load(std::memory_order_relaxed);
  if (wait == nullptr) return;
  take(*wait, batch);
  if (wait->node->waits.empty()) wheel_->remove(*wait->node);
  finish_cancelling(*wait->node, batch);
}

void AsioWheel::unlink(AsioCancelLink& link) noexcept {
  const std::lock_guard lock(mutex_);
  if (AsioWait* const wait = link.wait.load(std::memory_order_relaxed)) wait->cancel_link = nullptr;
}

void AsioWheel::move(AsioNode& from, AsioNode& to) noexcept {
  to.expiry = std::exchange(from.expiry, 0);
  to.era = std::exchange(from.era, 0);
  to.expiry_precision = std::exchange(from.expiry_precision, queue::Precision::exact);
  if (std::exchange(from.latest_wait, nullptr) == nullptr) return;
  const std::lock_guard lock(mutex_);
  wheel_->remove(from);
  if (from.waits.empty()) return;
  for (AsioWait& wait : from.waits) wait.node = &to;
  to.waits.append(from.waits);
  to.latest_wait = &to.waits.front();
  wheel_->schedule(to, from.deadline(), to.expiry_precision);
}

// It also leaves the alarm set for what remains.
void AsioWheel::take_due(Batch& batch) {
  const Nanos time = now();
  while (queue::Node* const due = wheel_->due(time)) {
    auto& node = static_cast<AsioNode&>(*due);
    if (!node.waits.empty()) sharing_.note_firing(node.precision(), time);
    take(node, SIZE_MAX, batch);
    wheel_->remove(node);
  }
  wheel_->advance(time);
  if (timed_wait_count_ == 0) {
    clear_alarm();
  } else if (!alarm_time_) {
    set_alarm(sharing_.next_wake(*wheel_));
  }
}

// The others are posted before the first is delivered, since its handler may block or throw. If this setting has been
// replaced, the handler of the latest may be queued ahead of these posts. That one must then deliver nothing itself.
void AsioWheel::on_alarm(std::uint64_t setting) {
  AsioWait* first = nullptr;
  {
    Batch batch(Outcome::expired);
    const std::lock_guard lock(mutex_);
    first = take_left_to(setting);
    if (first == nullptr && alarm_ != nullptr && !simulated_alarm_) {
      const std::uint64_t latest = alarm_setting_;
      if (setting == latest) alarm_time_.reset();
      take_due(batch);
      if (setting > setting_at_posts_ && batch.can_deliver_first()) first = batch.waits.pop_front();
      if (!batch.waits.empty()) setting_at_posts_ = latest;
    }
  }
  if (first != nullptr) first->deliver();
}

// The Sim calls this outside the context, so every wait is posted.
void AsioWheel::on_simulated_alarm() {
  Batch batch(Outcome::expired);
  const std::lock_guard lock(mutex_);
  alarm_time_.reset();
  take_due(batch);
}

// A wheel's time cannot go back, so the nodes move to a new one.
void AsioWheel::follow(Sim* sim, std::shared_ptr<AsioTimeMap> times) {
  if (alarm_ == nullptr) return;
  if (sim != nullptr && simulated_alarm_) throw_logic_error("this io_context has an AsioSim already");
  auto clock = (sim != nullptr ? sim->timeline() : default_timeline()).shared_from_this();
  auto wheel = std::make_unique<queue::Wheel>(clock->now());
  auto simulated_alarm =
      sim != nullptr ? std::make_unique<Timer>(*sim, [this] { on_simulated_alarm(); }) : nullptr;

  const std::lock_guard lock(mutex_);
  shift_after_era_.push_back(saturating_sub(clock->now(), now()));
  ++era_;
  clear_alarm();
  for (;;) {
    queue::Node* const first = wheel_->due(never);
    auto* const node = static_cast<AsioNode*>(first != nullptr ? first : wheel_->any());
    if (node == nullptr) break;
    wheel_->remove(*node);
    if (node->waits.empty()) continue;
    carry_over(*node);
    wheel->schedule(*node, node->expiry, node->expiry_precision);
  }
  clock_.swap(clock);
  times_.swap(times);
  wheel_.swap(wheel);
  simulated_alarm_.swap(simulated_alarm);
  sharing_ = WakeSharing(sim != nullptr ? 0 : WakeSharing::default_coalesce);
  if (timed_wait_count_ != 0) set_alarm(wheel_->next_wake());
}

// A handler that is dropped may own other timers, so nothing may be left in the wheel by then.
void AsioWheel::shut_down() noexcept {
  Batch batch(Outcome::cancelled);
  simulated_alarm_.reset();
  {
    const std::lock_guard lock(mutex_);
    alarm_ = nullptr;
    alarm_time_.reset();
    batch.waits.append(left_to_alarm_);
    while (queue::Node* const node = wheel_->any()) {
      wheel_->remove(*node);
      take(static_cast<AsioNode&>(*node), SIZE_MAX, batch);
    }
  }
  while (AsioWait* const wait = batch.waits.pop_front()) wait->discard();
}

}  // namespace horolog::detail
