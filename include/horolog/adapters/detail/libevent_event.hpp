// A libevent event that can be destroyed after its base. event_free() always uses the base, so this owns the
// event's memory itself and asks libevent for the size.
//
// libevent has no call that makes an event which does not keep a dispatch going, although it has such events
// itself. So this file, and no other, uses an event's flags, as folly's EventHandler does.
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>

#include <cstddef>
#include <vector>

namespace horolog::detail {

class LibeventEvent {
 public:
  LibeventEvent() = default;
  LibeventEvent(const LibeventEvent&) = delete;
  LibeventEvent& operator=(const LibeventEvent&) = delete;

  // The event must have been removed.
  ~LibeventEvent() {
    if (event_initialized(get()) != 0) event_debug_unassign(get());
  }

  void assign(event_base* base, evutil_socket_t descriptor, short what, event_callback_fn callback,
              void* argument) noexcept {
    event_assign(get(), base, descriptor, what, callback, argument);
  }

  // Makes it an event that does not keep a dispatch going. Call it after assign(), and before add().
  void unreference() noexcept { get()->ev_evcallback.evcb_flags |= EVLIST_INTERNAL; }

  // It does nothing while the event is active.
  void set_priority(int priority) noexcept { event_priority_set(get(), priority); }

  // Returns whether it succeeded. If not, errno says why.
  [[nodiscard]] bool add(const timeval* timeout = nullptr) noexcept {
    if (event_add(get(), timeout) != 0) return false;
    in_base_ = true;
    return true;
  }

  // Has the base call it in its next pass. Unlike add(), this cannot fail.
  void activate() noexcept {
    event_active(get(), EV_TIMEOUT, 0);
    in_base_ = true;
  }

  // event_base_free() takes our events off its lists, so this does not touch a base that has gone. It skips
  // an internal event that is active, as after a loopbreak, but libevent.hpp forbids freeing the base then.
  void remove() noexcept {
    constexpr int on_a_list = EVLIST_INSERTED | EVLIST_TIMEOUT | EVLIST_ACTIVE;
    if ((get()->ev_evcallback.evcb_flags & on_a_list) != 0) event_del(get());
    in_base_ = false;
  }

  // Whether add() or activate() has been called since the last remove().
  [[nodiscard]] bool in_base() const noexcept { return in_base_; }

 private:
  event* get() noexcept { return reinterpret_cast<event*>(memory_.data()); }

  std::vector<std::byte> memory_ = std::vector<std::byte>(event_get_struct_event_size());
  bool in_base_ = false;
};

}  // namespace horolog::detail
