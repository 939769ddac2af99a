// The kernel objects on which one thread sleeps. They come from a pool and go back to it, since making them
// takes longer than many a wait.
#pragma once

#include <array>

#include <horolog/time/nanos.hpp>

#include "os/windows/api.hpp"

namespace horolog::os {

class Waitables {
 public:
  Waitables() noexcept;
  Waitables(const Waitables&) = delete;
  Waitables& operator=(const Waitables&) = delete;
  ~Waitables();

  // False if the system has no more handles, or is older than Windows 10 1803.
  explicit operator bool() const noexcept { return handles_[0] && handles_[1] && handles_[2]; }

  // For at most the span, which may be `never`.
  void sleep(Nanos span) const noexcept;
  void wake() const noexcept { ::SetEvent(handles_[0]); }

  using Handles = std::array<HANDLE, 3>;  // an event, a precise timer, and a timer for after a resume

 private:
  Handles handles_{};
};

}  // namespace horolog::os
