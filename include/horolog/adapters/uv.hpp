// Runs a Loop inside libuv: while a UvDriver lives, uv_run() runs the Loop's callbacks. Link with libuv.
// Liveness: pending timers keep uv_run() going, as active uv_timer_t handles do, and it returns once the last
//           has fired or been stopped. A post from the thread that runs libuv counts too. Another thread's
//           post wakes a running libuv, but does not revive one that has run out of work.
// Threads:  the Loop, its timers and the driver belong to the thread that runs libuv. If another thread takes
//           that over, make a new driver.
// Errors:   no exception can cross libuv, so one from a callback goes to on_error, or else ends the program.
// Lifetime: destroy the driver or the Loop at any time, also from a callback; timers outlast the driver. As
//           with any handle, libuv finishes closing in its next uv_run(), which uv_loop_close() needs first.
//           Closing every handle from uv_walk(), with no close callback, is safe too, and ends the driving.
// Fork:     call uv_loop_fork() in the child, as ever.
//
//   horolog::Loop loop;
//   horolog::UvDriver driver(loop, uv_default_loop());
//   loop.set_timeout(1s, [] { std::puts("done"); });
//   uv_run(uv_default_loop(), UV_RUN_DEFAULT);
#pragma once

#include <uv.h>

#include <memory>
#include <utility>

#include <horolog/adapters/link.hpp>

namespace horolog {
namespace detail {

class UvLink final : public CLink {
 public:
  UvLink(uv_loop_t* host, HostErrorHandler on_error) : CLink(host, std::move(on_error)), host_(host) {}

 private:
  template <class Handle>
  static uv_handle_t* base_of(Handle& handle) noexcept {
    return reinterpret_cast<uv_handle_t*>(&handle);
  }

  static UvLink& owner_of(const auto* handle) noexcept { return *static_cast<UvLink*>(handle->data); }

  static void check(int status, const char* call) {
    if (status < 0) fail(-status, call);
  }

  void watch(int descriptor) override {
    check(uv_poll_init(host_, &readable_, descriptor), "uv_poll_init");
    readable_.data = this;
    check(uv_poll_start(&readable_, UV_READABLE, [](uv_poll_t* poll, int, int) { owner_of(poll).serve(); }),
          "uv_poll_start");

    check(uv_prepare_init(host_, &each_pass_), "uv_prepare_init");
    each_pass_.data = this;
    check(uv_prepare_start(&each_pass_, [](uv_prepare_t* prepare) { owner_of(prepare).review(); }),
          "uv_prepare_start");
    uv_unref(base_of(each_pass_));
  }

  void update() noexcept override {
    if (any_pending() || owes_a_pass()) {
      uv_ref(base_of(readable_));
    } else {
      uv_unref(base_of(readable_));
    }
  }

  void unwatch() noexcept override {
    close(base_of(readable_));
    close(base_of(each_pass_));
  }

  // libuv uses a handle's memory until it is closed, so this link keeps itself until then.
  void close(uv_handle_t* handle) noexcept {
    // uv_is_closing() is true during a close and after it. Only this bit, the same throughout libuv 1, tells
    // the two apart without touching a loop that may be gone.
    constexpr unsigned closed = 2;
    if (handle->data == nullptr || (handle->flags & closed) != 0) return;

    const uv_close_cb on_closed = [](uv_handle_t* done) {
      if (UvLink& link = owner_of(done); --link.closing_ == 0) link.self_.reset();
    };
    ++closing_;
    self_ = shared_from_this();
    if (uv_is_closing(handle) != 0) {
      handle->close_cb = on_closed;  // the program has begun to close it, from uv_walk()
    } else {
      uv_close(handle, on_closed);
    }
  }

  uv_loop_t* host_;
  uv_poll_t readable_{};  // always active; referenced while there is work
  uv_prepare_t each_pass_{};
  int closing_ = 0;
  std::shared_ptr<Link> self_;
};

}  // namespace detail

class UvDriver {
 public:
  // Throws std::logic_error if the Loop has a driver already, and what Loop::fd() throws.
  UvDriver(Loop& loop, uv_loop_t* host, HostErrorHandler on_error = {})
      : connection_(loop, std::make_shared<detail::UvLink>(host, std::move(on_error))) {}

 private:
  detail::Connection connection_;
};

}  // namespace horolog
