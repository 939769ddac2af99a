// Expiry by key, with no callbacks: you set a key's delay, and take the keys whose time has come.
// Timing:   a key is never taken early. Keys come out by deadline, ties in the order of their last set().
// Threads:  thread-safe on every scheduler, and only the pops that say so ever wait. So it can be used under
//           the lock of the cache that it serves. Keys are hashed and compared under its own lock.
// Lifetime: it may outlive its scheduler, and may be destroyed while others wait on it.
// Cost:     an allocation for each new key, and amortised O(log n). It uses no timer of its scheduler.
//
//   horolog::DelayQueue<std::string> expiry(scheduler);
//   expiry.set(session, 30min);
//   while (const auto key = expiry.try_pop()) sessions.erase(*key);
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include <horolog/chan/select.hpp>
#include <horolog/queue/heap.hpp>
#include <horolog/scheduler.hpp>

namespace horolog {
namespace chan {
template <class Queue, class Handler>
class ExpiryCase;
}

template <class Key, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
class DelayQueue : chan::detail::Source {
 public:
  using key_type = Key;

  explicit DelayQueue(Scheduler& scheduler) : clock_(scheduler.timeline().shared_from_this()) {}
  ~DelayQueue() { dismiss_visitors(); }

  // Inserts the key, or restarts it, even if it has expired and is yet to be taken.
  void set(Key key, Duration delay) {
    set_at(std::move(key), to_time_point(deadline_after(clock_->now(), delay.nanos())));
  }

  void set_at(Key key, AnyTimePoint deadline) {
    const std::lock_guard guard(lock_);
    auto& [stored, entry] = *entries_.try_emplace(std::move(key)).first;
    entry.key = &stored;
    if (deadline.nanos() < order_.next_wake()) chan::detail::make_all_look_again(takers_);
    order_.schedule(entry, deadline.nanos());
  }

  // True if the key was here, and so now will not be taken.
  bool erase(const Key& key) {
    Extracted erased;  // it outlives the guard
    const std::lock_guard guard(lock_);
    erased = extract(key);
    return !erased.empty();
  }

  // An expired key, earliest first.
  [[nodiscard]] std::optional<Key> try_pop() {
    Pop operation(*this);
    std::unique_lock guard(lock_);
    static_cast<void>(operation.try_commit());
    guard.unlock();
    return operation.result();
  }

  // Blocks until a key expires. Empty if the stop came first, or the queue was destroyed.
  std::optional<Key> pop(DeadlineToken stop = {}) {
    Pop operation(*this);
    chan::detail::commit_unless(std::move(stop), operation);
    return operation.result();
  }

  // The same for co_await, by the rules of chan::async_select().
  auto async_pop(Scheduler& scheduler, DeadlineToken stop = {}) {
    return chan::detail::OperationAwaiter<Pop>(scheduler, Pop(*this), std::move(stop));
  }

  // A key is here from its set() until it is taken or erased.
  [[nodiscard]] bool contains(const Key& key) const { return deadline(key).has_value(); }

  [[nodiscard]] std::optional<TimePoint> deadline(const Key& key) const {
    const std::lock_guard guard(lock_);
    const auto found = entries_.find(key);
    return found != entries_.end() ? std::optional(to_time_point(found->second.deadline())) : std::nullopt;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    const std::lock_guard guard(lock_);
    return entries_.size();
  }

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  template <class, class>
  friend class chan::ExpiryCase;

  struct Entry : queue::Node {
    const Key* key = nullptr;
  };

  using Entries = std::unordered_map<Key, Entry, Hash, Equal>;
  using Extracted = typename Entries::node_type;

  struct Pop : chan::detail::Case {
    explicit Pop(DelayQueue& home) noexcept : queue(home) {
      source = &home;
      timeline = home.clock_.get();
      purpose = "a pop from a DelayQueue";
    }
    Pop(Pop&& other) noexcept : Pop(other.queue) {}
    ~Pop() = default;

    bool try_commit() final {
      if (queue.order_.empty() || queue.order_.next_wake() > timeline->now()) return false;
      taken = queue.extract(*static_cast<const Entry*>(queue.order_.top())->key);
      return true;
    }

    bool try_commit_without_source() noexcept override { return true; }
    void begin_waiting() noexcept final { queue.takers_.push_back(*this); }
    [[nodiscard]] Nanos deadline_on(const Timeline& /*clock*/) const noexcept final {
      return queue.order_.next_wake();
    }

    [[nodiscard]] std::optional<Key> result() {
      const Extracted node = std::move(taken);
      return node.empty() ? std::nullopt : std::optional<Key>(std::move(node.key()));
    }

    DelayQueue& queue;
    Extracted taken;
  };

  Extracted extract(const Key& key) {
    Extracted node = entries_.extract(key);
    if (!node.empty()) order_.remove(node.mapped());
    return node;
  }

  const std::shared_ptr<Timeline> clock_;
  Entries entries_;  // this and all that follows is guarded by lock_
  queue::Heap order_;
  detail::List<Pop> takers_;  // each will look again by the first deadline, or sooner
};

namespace chan {

template <class Queue, class Handler>
class ExpiryCase final : public Queue::Pop {
 public:
  ExpiryCase(Queue& from, Handler handler) : Queue::Pop(from), handler_(std::move(handler)) {}

  bool try_commit_without_source() noexcept override { return false; }
  void handle() override { static_cast<void>(handler_(*this->result())); }

 private:
  Handler handler_;
};

// A case of select: ready when a key has expired. The handler takes that key.
template <class Key, class Hash, class Equal, CallableWith<Key> Handler>
[[nodiscard]] auto on(DelayQueue<Key, Hash, Equal>& queue, Handler&& handler) {
  return ExpiryCase<DelayQueue<Key, Hash, Equal>, detail::Stored<Handler>>(
      queue, detail::checked(std::forward<Handler>(handler)));
}

}  // namespace chan
}  // namespace horolog

#endif
