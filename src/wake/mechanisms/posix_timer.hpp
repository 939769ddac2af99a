// Owns a timer made by timer_create.
#pragma once

#include <csignal>
#include <ctime>
#include <optional>

#include "wake/clock.hpp"
#include "wake/error.hpp"

namespace horolog::wake {

class PosixTimer {
 public:
  PosixTimer() = default;
  PosixTimer(const PosixTimer&) = delete;
  PosixTimer& operator=(const PosixTimer&) = delete;
  ~PosixTimer() { close(); }

  void open(ClockId clock, sigevent notification) {
    close();
    timer_t id{};
    checked(::timer_create(kernel_id(clock), &notification, &id), "timer_create");
    id_ = id;
    set({});  // if a sandbox refuses this, say so now
  }

  void close() noexcept {
    if (id_) ::timer_delete(*id_);
    id_.reset();
  }

  [[nodiscard]] bool is_open() const noexcept { return id_.has_value(); }

  void set(const itimerspec& setting) const { checked(try_set(setting), "timer_settime"); }

  // With a valid timer and setting, the kernel has no reason to fail.
  int try_set(const itimerspec& setting) const noexcept {
    return ::timer_settime(*id_, TIMER_ABSTIME, &setting, nullptr);
  }

  void disarm() const noexcept {
    if (is_open()) try_set({});
  }

  // A child inherits no timers, and deleting the parent's id could destroy one of its own.
  void forget() noexcept { id_.reset(); }

 private:
  std::optional<timer_t> id_;
};

}  // namespace horolog::wake
