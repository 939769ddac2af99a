// What the Links to libuv and libevent share, because those hosts are written in C.
// Errors:  no exception may cross the host's frames, so each goes to the user's HostErrorHandler.
// Threads: only the host's own thread may call the host. So only a post from that thread can keep the host
//          running; a post from another reaches it through the Loop's descriptor, or else through wake().
#pragma once

#include <atomic>
#include <thread>

#include <horolog/adapters/detail/link.hpp>
#include <horolog/adapters/host_error_handler.hpp>

namespace horolog::detail {

class HOROLOG_EXPORT CLink : public Link {
 protected:
  // Throws std::invalid_argument for a null host.
  CLink(const void* host, HostErrorHandler on_error);

  // The host's callbacks call these three.
  // Runs one turn of the Loop.
  void serve() noexcept;

  // Runs no callback, but finds out again whether the host owes the Loop a pass.
  void review() noexcept;

  // Disconnects and tells the user, when the host cannot watch the descriptor. Trying again could spin. The
  // timers stay pending in the Loop.
  void give_up(int error_number, const char* call) noexcept;

  // A pass is one iteration of the host's loop. One is owed, even with no timer pending, while a post waits
  // to be run. One is also owed at first, because that is how the Link learns which thread runs the host.
  [[nodiscard]] bool owes_a_pass() const noexcept { return owes_a_pass_; }

 private:
  // From any thread, for a Link that has a timer: has the host call serve().
  virtual void wake() noexcept = 0;

  void on_posted() noexcept final;

  HostErrorHandler on_error_;
  bool owes_a_pass_ = true;
  // The thread that last ran the host, or none. That thread writes it, and every poster reads it.
  std::atomic<std::thread::id> host_thread_{};
};

}  // namespace horolog::detail
