// The Link to libuv. A poll handle watches the Loop's descriptor all the time. If there is none, a timer and
// an async handle take its place. A prepare handle gives the Link a call in every pass of libuv's loop. Only
// that one is ever referenced, which keeps uv_run() going, and only while the Loop has work. A check
// handle has the Link look again as a pass ends, in case another thread has posted during the last callback.
#pragma once

#include <uv.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include <horolog/adapters/detail/c_link.hpp>

namespace horolog::detail {

// libuv uses a handle's memory until it has finished closing it, which may be after the Link has gone.
struct UvHandles {
  uv_poll_t readable{};
  uv_timer_t timer{};
  uv_async_t woken{};
  uv_prepare_t each_pass{};
  uv_check_t after_io{};
  uv_timer_t after_timers{};
  int unclosed = 0;  // how many are initialised, and have not had our close callback
  UvHandles* next_abandoned = nullptr;
};

// Keeps handles that can never be freed on a list, so that leak checkers do not report them.
inline void abandon(UvHandles& handles) noexcept {
  static constinit std::atomic<UvHandles*> latest{nullptr};  // shared by every thread that runs a libuv loop
  handles.next_abandoned = latest.exchange(&handles);
}

class UvLink final : public CLink {
 public:
  UvLink(uv_loop_t* host, HostErrorHandler on_error) : CLink(host, std::move(on_error)), host_(host) {}

 private:
  static uv_handle_t* base_of(auto& handle) noexcept { return reinterpret_cast<uv_handle_t*>(&handle); }
  static UvLink& owner_of(const auto* handle) noexcept { return *static_cast<UvLink*>(handle->data); }

  static void check(int status, const char* call) {
    if (status < 0) throw_host_error(-status, call);
  }

  // libuv stops the handle before it reports an error, and its manual says to close it then.
  static void on_readable(uv_poll_t* handle, int status, int /*events*/) noexcept {
    if (status < 0) return owner_of(handle).give_up(-status, "uv_poll");
    owner_of(handle).serve();
  }

  static void serve_owner(auto* handle) noexcept { owner_of(handle).serve(); }
  static void on_pass(auto* handle) noexcept { owner_of(handle).review(); }

  // From version 1.45 a pass ends with its timers. Ours is started last, so it follows those that are due.
  // In earlier versions it would stay pending after the pass, and keep an embedder from sleeping.
  static void on_check(uv_check_t* handle) noexcept {
    constexpr unsigned version_1_45 = 0x01'2d'00;
    if (uv_version() < version_1_45) return on_pass(handle);
    uv_update_time(handle->loop);  // or it would come before those that fell due during a slow callback
    uv_timer_start(&owner_of(handle).handles_->after_timers, on_pass, 0, 0);
  }

  static void on_closed(uv_handle_t* handle) noexcept {
    auto* const handles = static_cast<UvHandles*>(handle->data);
    if (--handles->unclosed == 0) delete handles;
  }

  void watch(int descriptor) override {
    check(uv_poll_init(host_, &handles_->readable, descriptor), "uv_poll_init");
    adopt(base_of(handles_->readable));
    check(uv_poll_start(&handles_->readable, UV_READABLE, on_readable), "uv_poll_start");
    watch_passes();
  }

  void make_timer() override {
    check(uv_timer_init(host_, &handles_->timer), "uv_timer_init");
    adopt(base_of(handles_->timer));
    check(uv_async_init(host_, &handles_->woken, serve_owner), "uv_async_init");
    adopt(base_of(handles_->woken));
    watch_passes();
  }

  void watch_passes() {
    check(uv_prepare_init(host_, &handles_->each_pass), "uv_prepare_init");
    adopt(base_of(handles_->each_pass));
    check(uv_prepare_start(&handles_->each_pass, on_pass), "uv_prepare_start");
    check(uv_check_init(host_, &handles_->after_io), "uv_check_init");
    adopt(base_of(handles_->after_io));
    check(uv_timer_init(host_, &handles_->after_timers), "uv_timer_init");
    adopt(base_of(handles_->after_timers));
    check(uv_check_start(&handles_->after_io, on_check), "uv_check_start");
  }

  void adopt(uv_handle_t* handle) noexcept {
    handle->data = this;
    uv_unref(handle);
    ++handles_->unclosed;
  }

  void update() noexcept override {
    uv_handle_t* const each_pass = base_of(handles_->each_pass);
    if (uv_is_closing(each_pass) != 0) return;  // the program has closed it, and the host may be gone
    if (any_pending() || owes_a_pass()) {
      uv_ref(each_pass);
    } else {
      uv_unref(each_pass);
    }
    if (has_timer()) set_timer();
  }

  // A timer with no delay that keeps restarting would starve the rest of libuv's loop, before version 1.45.
  void set_timer() noexcept {
    const bool is_set = uv_is_active(base_of(handles_->timer)) != 0 && set_for_ == next_poll();
    if (is_set) return;
    set_for_ = next_poll();
    const Nanos span = time_to_next_poll();
    uv_timer_stop(&handles_->timer);
    if (span == 0) return wake();
    if (span == never) return;
    uv_timer_start(&handles_->timer, serve_owner, static_cast<std::uint64_t>(ceil_milliseconds(span)), 0);
  }

  void wake() noexcept override {
    if (uv_is_closing(base_of(handles_->woken)) == 0) uv_async_send(&handles_->woken);
  }

  // The last close callback frees the handles. If the program has closed one itself, from uv_walk(), that
  // callback never comes, and libuv has no call that tells a finished close from one that is under way.
  // Freeing the handles could then corrupt libuv's queues, so they are abandoned instead.
  void unwatch() noexcept override {
    if (handles_->unclosed == 0) return;
    UvHandles* const handles = handles_.release();
    bool closed_by_program = false;
    for (uv_handle_t* const handle :
         {base_of(handles->readable), base_of(handles->timer), base_of(handles->woken),
          base_of(handles->each_pass), base_of(handles->after_io), base_of(handles->after_timers)}) {
      if (handle->data == nullptr) continue;  // it is not in use
      handle->data = handles;
      if (uv_is_closing(handle) != 0) {
        closed_by_program = true;
      } else {
        uv_close(handle, on_closed);
      }
    }
    if (closed_by_program) abandon(*handles);
  }

  uv_loop_t* host_;
  TimePoint set_for_;
  std::unique_ptr<UvHandles> handles_ = std::make_unique<UvHandles>();
};

}  // namespace horolog::detail
