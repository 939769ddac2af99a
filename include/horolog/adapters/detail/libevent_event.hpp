// A libevent event that can be destroyed after its base, provided that it is not added at the time.
// event_free() always uses the base, so this owns the event's memory itself and asks libevent for the size.
#pragma once

#include <event2/event.h>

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

  void remove() noexcept {
    if (in_base_) event_del(get());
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
