// A thread of the library's own. Unlike a std::thread it leaves the program's signals alone, does not take
// after the thread that starts it, and can be forgotten after a fork.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "os/scheduling.hpp"

namespace horolog::os {

class Thread {
 public:
  // Throws std::system_error. An exception that leaves the body ends the program.
  void start(const std::string& name, const Scheduling& scheduling, std::function<void()> body);

  [[nodiscard]] bool started() const noexcept { return handle_.has_value(); }
  [[nodiscard]] bool is_this_thread() const noexcept;

  // Waits for the thread to end or, when called on it, lets it end by itself.
  void finish() noexcept;

  void forget() noexcept { handle_.reset(); }

  // For a forked child, so that a program which a callback runs can be ended by a signal.
  static void unblock_signals_if_ours() noexcept;

 private:
  std::optional<std::uintptr_t> handle_;
};

}  // namespace horolog::os
