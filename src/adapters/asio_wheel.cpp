#include <horolog/adapters/detail/asio_wheel.hpp>

#include <mutex>

#include <horolog/adapters/detail/asio_simulation.hpp>
#include <horolog/deadline_token.hpp>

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

// The waits that a call has taken. It is declared before the lock, and so completes them after unlocking.
class AsioWheel::Batch {
 public:
  explicit Batch(Outcome its_outcome) noexcept : outcome(its_outcome) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  ~Batch() {
    while (AsioWait* const wait = waits.pop_front()) {
      wait->outcome = outcome;
      wait->complete();
    }
  }

  List<AsioWait> waits;
  std::size_t size = 0;
  Outcome outcome;
};

AsioWheel::AsioWheel(AsioAlarm& alarm)
    : alarm_(&alarm),
      clock_(default_timeline().shared_from_this()),
      wheel_(std::make_unique<queue::Wheel>(now())) {}

Nanos AsioWheel::now() const noexcept { return clock_->now(); }

void AsioWheel::sleep_until(Nanos time) const {
  if (!AsioSimulation::advance_if_on(*clock_, time)) DeadlineToken().sleep_until(*clock_, time);
}

void AsioWheel::set_alarm(Nanos time) {
  if (simulated_alarm_) {
    simulated_alarm_->start_at(to_time_point(time));
  } else {
    alarm_->set(time);
  }
  alarm_time_ = time;
}

void AsioWheel::clear_alarm() noexcept {
  if (!std::exchange(alarm_time_, std::nullopt)) return;
  if (simulated_alarm_) {
    simulated_alarm_->stop();
  } else {
    alarm_->clear();
  }
}

// The alarm comes before the wait is listed, since only that can throw. A node with no waits does no harm.
void AsioWheel::add(AsioNode& node, AsioWait& wait, AsioCancelLink* cancel_link) {
  std::unique_lock lock(mutex_);
  if (alarm_ == nullptr) {
    lock.unlock();
    return wait.discard();
  }
  node.latest_wait = &wait;
  wheel_->schedule(node, node.expiry);
  const Nanos needed_at = earlier_of(node.expiry, wheel_->next_chore());
  if (!alarm_time_ || needed_at < *alarm_time_) set_alarm(needed_at);

  wait.node = &node;
  wait.cancel_link = cancel_link;
  if (cancel_link != nullptr) cancel_link->wait.store(&wait, std::memory_order_relaxed);
  node.waits.push_back(wait);
  ++wait_count_;
}

void AsioWheel::take(AsioWait& wait, Batch& batch) noexcept {
  if (wait.cancel_link != nullptr) wait.cancel_link->wait.store(nullptr, std::memory_order_release);
  wait.unlist();
  batch.waits.push_back(wait);
  ++batch.size;
  if (--wait_count_ == 0 && batch.outcome == Outcome::cancelled) batch.outcome = Outcome::cancelled_last;
}

void AsioWheel::take(AsioNode& node, std::size_t most, Batch& batch) noexcept {
  for (; most != 0 && !node.waits.empty(); --most) take(node.waits.front(), batch);
}

std::size_t AsioWheel::expire_after(AsioNode& node, Nanos span) noexcept {
  prefetch_wait(node.latest_wait);
  return expire_at(node, saturating_add(now(), span));
}

std::size_t AsioWheel::expire_at(AsioNode& node, Nanos time) noexcept {
  node.expiry = time;
  if (node.latest_wait == nullptr) return 0;
  Batch batch(Outcome::cancelled);
  const std::lock_guard lock(mutex_);
  take(node, SIZE_MAX, batch);
  return batch.size;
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
  return batch.size;
}

// A slot may outlive the context, but its link has been broken by then.
void AsioWheel::cancel(AsioCancelLink& link) noexcept {
  Batch batch(Outcome::cancelled);
  const std::lock_guard lock(mutex_);
  AsioWait* const wait = link.wait.load(std::memory_order_relaxed);
  if (wait == nullptr) return;
  take(*wait, batch);
  if (wait->node->waits.empty()) wheel_->remove(*wait->node);
}

void AsioWheel::unlink(AsioCancelLink& link) noexcept {
  const std::lock_guard lock(mutex_);
  if (AsioWait* const wait = link.wait.load(std::memory_order_relaxed)) wait->cancel_link = nullptr;
}

void AsioWheel::move(AsioNode& from, AsioNode& to) noexcept {
  to.expiry = std::exchange(from.expiry, 0);
  if (std::exchange(from.latest_wait, nullptr) == nullptr) return;
  const std::lock_guard lock(mutex_);
  wheel_->remove(from);
  if (from.waits.empty()) return;
  for (AsioWait& wait : from.waits) wait.node = &to;
  to.waits.append(from.waits);
  to.latest_wait = &to.waits.front();
  wheel_->schedule(to, from.deadline());
}

void AsioWheel::expire() {
  Batch batch(Outcome::expired);
  const std::lock_guard lock(mutex_);
  if (alarm_ == nullptr) return;
  const Nanos time = now();
  while (queue::Node* const due = wheel_->pop_due(time)) take(static_cast<AsioNode&>(*due), SIZE_MAX, batch);
  if (wait_count_ == 0) return clear_alarm();
  alarm_time_.reset();  // so that the next wait sets it, should this fail
  set_alarm(wheel_->next_wake());
}

void AsioWheel::rest_if_idle() noexcept {
  const std::lock_guard lock(mutex_);
  if (wait_count_ == 0) clear_alarm();
}

// A wheel's time cannot go back, so the nodes move to a new one.
void AsioWheel::follow(Sim* sim) {
  if (alarm_ == nullptr) return;
  if (sim != nullptr && simulated_alarm_) throw_logic_error("this io_context has an AsioSim already");
  auto clock = (sim != nullptr ? sim->timeline() : default_timeline()).shared_from_this();
  auto wheel = std::make_unique<queue::Wheel>(clock->now());
  auto simulated_alarm = sim != nullptr ? std::make_unique<Timer>(*sim, [this] { expire(); }) : nullptr;

  const std::lock_guard lock(mutex_);
  clear_alarm();
  const Nanos shift = saturating_sub(clock->now(), now());
  for (;;) {
    queue::Node* const first = wheel_->due(never);
    auto* const node = static_cast<AsioNode*>(first != nullptr ? first : wheel_->any());
    if (node == nullptr) break;
    wheel_->remove(*node);
    if (node->waits.empty()) continue;
    if (node->expiry != never) node->expiry = saturating_add(node->expiry, shift);
    wheel->schedule(*node, node->expiry);
  }
  clock_.swap(clock);
  wheel_.swap(wheel);
  simulated_alarm_.swap(simulated_alarm);
  if (wait_count_ != 0) set_alarm(wheel_->next_wake());
}

// A handler that is dropped may own other timers, so nothing may be left in the wheel by then.
void AsioWheel::shut_down() noexcept {
  Batch batch(Outcome::cancelled);
  simulated_alarm_.reset();
  {
    const std::lock_guard lock(mutex_);
    alarm_ = nullptr;
    alarm_time_.reset();
    while (queue::Node* const node = wheel_->any()) {
      wheel_->remove(*node);
      take(static_cast<AsioNode&>(*node), SIZE_MAX, batch);
    }
  }
  while (AsioWait* const wait = batch.waits.pop_front()) wait->discard();
}

}  // namespace horolog::detail
