// Passes values between threads, first in, first out. Each value that is sent is received at most once, and
// exactly once if receivers drain the channel.
// Threads:  thread-safe. Values are moved under the channel's lock, so a move must not use the channel.
// Lifetime: the destructor closes it, and waits for the threads that were blocked on it to leave. So a
//           receiver may destroy it as soon as it has its value, while the sender is still returning.
// Cost:     the buffer is allocated by the constructor; nothing else allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <horolog/chan/detail/case.hpp>

namespace horolog::chan {

template <class T>
class Channel {
 public:
  using value_type = T;

  // With no capacity it is a rendezvous: a send completes only together with a receive.
  // A capacity that cannot be allocated throws std::length_error or std::bad_alloc.
  explicit Channel(std::size_t capacity = 0)
      : capacity_(capacity), ring_(capacity == 0 || capacity == SIZE_MAX ? capacity : capacity + 1) {}

  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  ~Channel() {
    close();
    wake::Parker parker("the destructor of a channel");
    std::unique_lock guard(lock_);
    if (visitors_ == 0) return;
    destroyer_ = &parker;
    guard.unlock();
    parker.park_until(never);
    guard.lock();  // the last visitor has let go
  }

  // Blocks until there is room or a receiver. False once closed.
  bool send(T value) {
    Send operation(*this, value);
    detail::commit(operation);
    return operation.sent;
  }

  // False if it would block or the channel is closed, and the value is then untouched.
  [[nodiscard]] bool try_send(T&& value) {
    const std::lock_guard guard(lock_);
    return !closed_ && put(value);
  }

  [[nodiscard]] bool try_send(const T& value) { return try_send(T(value)); }

  // Blocks until there is a value. Empty once closed and drained.
  std::optional<T> receive() {
    std::optional<T> value;
    Receive operation(*this, value);
    detail::commit(operation);
    return value;
  }

  [[nodiscard]] std::optional<T> try_receive() {
    std::optional<T> value;
    const std::lock_guard guard(lock_);
    take(value);
    return value;
  }

  // Blocked senders fail, and receivers get what is buffered. Closing again does nothing.
  void close() noexcept {
    const std::lock_guard guard(lock_);
    closed_ = true;
    detail::make_all_look_again(senders_);
    detail::make_all_look_again(receivers_);
  }

  [[nodiscard]] bool closed() const noexcept {
    const std::lock_guard guard(lock_);
    return closed_;
  }

  // How many values are buffered.
  [[nodiscard]] std::size_t size() const noexcept {
    const std::lock_guard guard(lock_);
    return size_;
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  template <class, class>
  friend class ReceiveCase;
  template <class, class, class>
  friend class SendCase;

  struct Operation : detail::Case {
    explicit Operation(Channel& home) noexcept : channel(home) { lock = &home.lock_; }

    void end_waiting() noexcept final {
      unlist();
      if (--channel.visitors_ == 0 && channel.destroyer_ != nullptr) channel.destroyer_->unpark();
    }

    Channel& channel;

   protected:
    ~Operation() = default;
  };

  struct Send : Operation {
    Send(Channel& home, T& source) noexcept : Operation(home), value(source) {
      this->purpose = "a send on a channel";
    }

    bool try_commit() final {
      sent = !this->channel.closed_ && this->channel.put(value);
      return sent || this->channel.closed_;
    }

    void begin_waiting() noexcept final {
      ++this->channel.visitors_;
      this->channel.senders_.push_back(*this);
    }

    T& value;  // moved from only if it is sent
    bool sent = false;
  };

  struct Receive : Operation {
    Receive(Channel& home, std::optional<T>& target) noexcept : Operation(home), value(target) {
      this->purpose = "a receive from a channel";
    }

    bool try_commit() final { return this->channel.take(value) || this->channel.closed_; }

    void begin_waiting() noexcept final {
      ++this->channel.visitors_;
      this->channel.receivers_.push_back(*this);
    }

    std::optional<T>& value;
  };

  bool put(T& value) {
    if (Receive* const receiver = detail::claim_first(receivers_)) {
      receiver->value.emplace(std::move(value));
      receiver->committed_by_partner = true;
      return true;
    }
    if (size_ >= capacity_) return false;
    push(value);
    return true;
  }

  // A blocked sender's value goes into the ring's spare place before the oldest leaves, so that a move that
  // throws loses neither.
  bool take(std::optional<T>& value) {
    if (Send* const sender = size_ <= capacity_ ? detail::claim_first(senders_) : nullptr) {
      if (capacity_ == 0) {
        value.emplace(std::move(sender->value));
      } else {
        push(sender->value);
      }
      sender->sent = sender->committed_by_partner = true;
      if (capacity_ == 0) return true;
    }
    if (size_ == 0) return false;
    value.emplace(std::move(*ring_[oldest_]));
    ring_[oldest_].reset();
    oldest_ = wrapped(oldest_ + 1);
    --size_;
    return true;
  }

  void push(T& value) {
    ring_[wrapped(oldest_ + size_)].emplace(std::move(value));
    ++size_;
  }

  [[nodiscard]] std::size_t wrapped(std::size_t index) const noexcept {
    return index < ring_.size() ? index : index - ring_.size();
  }

  const std::size_t capacity_;
  mutable detail::Mutex lock_;  // guards all that follows
  std::vector<std::optional<T>> ring_;
  std::size_t oldest_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
  detail::List<Send> senders_;
  detail::List<Receive> receivers_;
  std::size_t visitors_ = 0;  // cases whose threads will take the lock again
  wake::Parker* destroyer_ = nullptr;
};

}  // namespace horolog::chan
