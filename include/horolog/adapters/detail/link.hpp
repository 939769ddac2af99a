// What every adapter is built on. The host is the program's own event loop: Asio, libuv or libevent. A Link
// ties one Loop to one host. It has the host watch the Loop's descriptor, runs a turn of the Loop whenever
// that is readable, and keeps the host running for as long as the Loop has work. For a Loop that has no
// descriptor, it uses the host's own timer, and the host's way of waking from another thread.
// Threads:  it belongs to the Loop's thread, except that on_posted() runs on the poster's.
// Lifetime: a Link is held by shared_ptr, because a callback may destroy the driver while the host is still
//           inside a call to the Link. Destroying the driver or the Loop disconnects it.
#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include <horolog/loop.hpp>

namespace horolog::detail {

// Throws a std::system_error that names the host's call. It is out of line, so that the adapters' headers
// compile without exceptions.
[[noreturn]] HOROLOG_EXPORT void throw_host_error(int error_number, const char* call);

class HOROLOG_EXPORT Link : public LoopHost, public std::enable_shared_from_this<Link> {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  void connect(Loop& loop);
  void disconnect() noexcept;

 protected:
  // One of these two is called. The first has the host watch the descriptor, which the Loop still owns.
  virtual void watch(int descriptor) = 0;
  virtual void make_timer() = 0;

  // Undoes that. It is called exactly once, even if that threw half-way.
  virtual void unwatch() noexcept = 0;

  // Keeps the host running if the Loop has work, and lets it return otherwise. It also sets the host's timer,
  // if there is one. It must not call the Loop.
  virtual void update() noexcept = 0;

  // Runs one turn of the Loop, unless the Link is disconnected or a turn is under way. The caller must hold a
  // shared_ptr to this Link, since a callback may destroy the driver.
  void poll();

  // Calls update(). During a turn it does nothing, because poll() calls it when the turn ends.
  void refresh() noexcept;

  [[nodiscard]] bool connected() const noexcept { return connected_; }
  [[nodiscard]] bool in_turn() const noexcept { return in_turn_; }

  // Whether the host's timer is used, and for when it must be set. The span is `never` if no poll is needed.
  [[nodiscard]] bool has_timer() const noexcept { return has_timer_; }
  [[nodiscard]] TimePoint next_poll() const noexcept { return to_time_point(next_poll_); }
  [[nodiscard]] Nanos time_to_next_poll() const noexcept;

  // What the Loop last reported. It reports a post only at its next turn.
  [[nodiscard]] bool any_pending() const noexcept { return any_pending_; }

  // Asks the Loop, and so also sees a post that has not been reported. Do not call it from update().
  [[nodiscard]] bool loop_has_work() const noexcept { return loop_ != nullptr && loop_->alive(); }

 private:
  void on_pending_changed(bool any_pending) noexcept final;
  void on_next_poll_in(Duration span) noexcept final;
  void on_loop_destroyed() noexcept final;

  Loop* loop_ = nullptr;
  Nanos next_poll_ = never;  // on std::chrono::steady_clock
  bool has_timer_ = false;
  bool connected_ = false;  // watch() has succeeded, and unwatch() has not been called
  bool in_turn_ = false;
  bool any_pending_ = false;
};

// What a driver holds: it keeps a Link connected for as long as it lives.
class Connection {
 public:
  Connection(Loop& loop, std::shared_ptr<Link> link) : Connection(std::move(link)) { link_->connect(loop); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { link_->disconnect(); }

 private:
  // Once this constructor has returned the object is complete, so the destructor runs if connect() throws.
  explicit Connection(std::shared_ptr<Link> link) noexcept : link_(std::move(link)) {}

  std::shared_ptr<Link> link_;
};

}  // namespace horolog::detail
