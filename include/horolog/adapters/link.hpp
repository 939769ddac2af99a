// What the adapters have in common: the tie between a Loop and its host. Not for users.
// Threads:  the Loop's, except for on_posted().
// Lifetime: shared, because a callback may destroy the driver while the host is still calling into its link.
//           Whichever of the driver, the Loop and the host goes first disconnects it.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include <horolog/loop.hpp>

namespace horolog {

// Receives an exception from a callback that a C library's loop was running.
using HostErrorHandler = std::function<void(std::exception_ptr)>;

namespace detail {

class Link : public LoopHost, public std::enable_shared_from_this<Link> {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  void connect(Loop& loop);
  void disconnect() noexcept;

 protected:
  // Has the host watch the descriptor, which stays the Loop's. unwatch() follows, also if this throws.
  virtual void watch(int descriptor) = 0;
  virtual void unwatch() noexcept = 0;

  // Makes the host's liveness agree with the Loop's work.
  virtual void update() noexcept = 0;

  // One turn of the Loop, unless it is gone or in a turn already. The caller must own a share in this link.
  void poll();

  // Calls update(), unless a turn is under way: that does so when it ends.
  void refresh() noexcept;

  [[nodiscard]] bool in_turn() const noexcept { return polling_; }
  [[nodiscard]] bool any_pending() const noexcept { return any_pending_; }

  // Unlike any_pending(), this sees a post before the Loop has reported it. Not for use inside update().
  [[nodiscard]] bool loop_has_work() const noexcept { return loop_ != nullptr && loop_->pending() != 0; }

 private:
  void on_pending_changed(bool any_pending) noexcept final;
  void on_loop_destroyed() noexcept final;

  Loop* loop_ = nullptr;
  bool watching_ = false;
  bool polling_ = false;
  bool any_pending_ = false;
};

// For a host written in C. No exception may cross its frames, and only its own thread may call it, so that
// is the only thread whose post can revive it. Other threads' posts reach it through the descriptor.
class CLink : public Link {
 protected:
  // Throws std::invalid_argument for a null host.
  CLink(const void* host, HostErrorHandler on_error);

  // Throws std::system_error.
  [[noreturn]] static void fail(int error_number, const char* call);

  // For the host's callbacks: serve() runs a turn; review() only finds out whether one is still owed.
  void serve() noexcept;
  void review() noexcept;

  // Whether the host must make one more pass even if nothing is pending: to run a post or, at first, to show
  // which thread it runs on.
  [[nodiscard]] bool owes_a_pass() const noexcept { return owes_a_pass_; }

 private:
  void on_posted() noexcept final;

  HostErrorHandler on_error_;
  bool owes_a_pass_ = true;
  std::atomic<std::thread::id> host_thread_{};  // the last to run the host; none until it has run
};

// A driver's share in its link.
class Connection {
 public:
  Connection(Loop& loop, std::shared_ptr<Link> link) : Connection(std::move(link)) { link_->connect(loop); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { link_->disconnect(); }

 private:
  // Delegating to this has the destructor run if connecting fails half-way.
  explicit Connection(std::shared_ptr<Link> link) noexcept : link_(std::move(link)) {}

  std::shared_ptr<Link> link_;
};

}  // namespace detail
}  // namespace horolog
