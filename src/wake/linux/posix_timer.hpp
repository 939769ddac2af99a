// Owns a timer made by timer_create.
#pragma once

#include <csignal>
#include <ctime>
#include <optional>

#include "os/linux/kernel_clock.hpp"
#include "os/posix/checked.hpp"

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
    os::checked(::timer_create(os::kernel_id(clock), &notification, &id), "timer_create");
    id_ = id;
    set({});  // if a sandbox refuses this, say so now
  }

  void close() noexcept {
    if (id_) ::timer_delete(*id_);
    id_.reset();
  }

  [[nodiscard]] bool is_open() const noexcept { return id_.has_value(); }

  void set(const itimerspec& setting) const { os::checked(try_set(setting), "timer_settime"); }

  // With a valid timer and setting, the kernel has no reason to fail. The shortest span stands for "at once",
  // so it is given as a time in the past: an idle process would never spend even that much CPU time.
  int try_set(const itimerspec& setting) const noexcept {
    const bool at_once = setting.it_value.tv_sec == 0 && setting.it_value.tv_nsec == 1;
    return ::timer_settime(*id_, at_once ? TIMER_ABSTIME : 0, &setting, nullptr);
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
