// Runs a Loop inside libevent 2.1 or later: while a LibeventDriver lives, event_base_dispatch() runs the
// Loop's callbacks. Link with event_core.
// Liveness: pending timers keep the dispatch going, as added timer events do, and it returns once the last
//           has fired or been stopped. A post from the dispatching thread counts too. Another thread's post
//           wakes a running dispatch, with no need for evthread_use_pthreads(), but does not revive one that
//           has run out of events.
// Threads:  the Loop, its timers and the driver belong to the dispatching thread. If another thread takes
//           that over, make a new driver.
// Errors:   no exception can cross libevent, so one from a callback goes to on_error, or ends the program.
// Lifetime: destroy the driver, the Loop and the event_base in any order, the first two also from a callback.
//           Timers outlast the driver.
// Fork:     call event_reinit() in the child, as ever.
//
//   horolog::Loop loop;
//   horolog::LibeventDriver driver(loop, base);
//   loop.set_timeout(1s, [] { std::puts("done"); });
//   event_base_dispatch(base);
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>

#include <cerrno>
#include <memory>
#include <utility>

#include <horolog/adapters/link.hpp>

namespace horolog {
namespace detail {

class LibeventLink final : public CLink {
 public:
  LibeventLink(event_base* host, HostErrorHandler on_error) : CLink(host, std::move(on_error)), host_(host) {}

 private:
  static void on_readable(evutil_socket_t /*descriptor*/, short /*what*/, void* link) noexcept {
    static_cast<LibeventLink*>(link)->serve();
  }

  // The anchor also hears of every readiness, but leaves that to the other event.
  static void on_anchor(evutil_socket_t descriptor, short what, void* link) noexcept {
    if ((what & EV_TIMEOUT) != 0) on_readable(descriptor, what, link);
  }

  void watch(int descriptor) override {
    evutil_make_socket_nonblocking(descriptor);  // no one reads it, but libevent's debug mode insists
    event_assign(&readable_, host_, descriptor, EV_READ | EV_PERSIST, on_readable, this);
    event_assign(&anchor_, host_, descriptor, EV_READ | EV_PERSIST, on_anchor, this);
    // libevent's only way to watch a descriptor without keeping the dispatch going.
    readable_.ev_evcallback.evcb_flags |= EVLIST_INTERNAL;
    if (event_add(&readable_, nullptr) != 0) fail(errno, "event_add");
  }

  // event_base_free() deletes every event, and tells no one. Nothing else deletes this one.
  [[nodiscard]] bool host_lives() const noexcept {
    return (readable_.ev_evcallback.evcb_flags & EVLIST_INSERTED) != 0;
  }

  void update() noexcept override {
    if (!host_lives()) return;
    event_del(&anchor_);
    if (any_pending()) {
      event_add(&anchor_, nullptr);  // no system call, and so no failure: the descriptor is watched already
    } else if (owes_a_pass()) {
      // A timeout, because event_base_priority_init() fails while any event is active.
      const timeval at_once{};
      if (event_add(&anchor_, &at_once) != 0) event_active(&anchor_, EV_TIMEOUT, 0);
    }
  }

  void unwatch() noexcept override {
    if (host_lives()) {
      event_del(&anchor_);
      event_del(&readable_);
    }
    event_debug_unassign(&anchor_);
    event_debug_unassign(&readable_);
  }

  // Not from event_new(), because event_free() needs a base that still exists.
  event_base* host_;
  event readable_{};  // always added
  event anchor_{};    // added while there is work, to keep the dispatch going
};

}  // namespace detail

class LibeventDriver {
 public:
  // Throws std::logic_error if the Loop has a driver already, and what Loop::fd() throws.
  LibeventDriver(Loop& loop, event_base* host, HostErrorHandler on_error = {})
      : connection_(loop, std::make_shared<detail::LibeventLink>(host, std::move(on_error))) {}

 private:
  detail::Connection connection_;
};

}  // namespace horolog
