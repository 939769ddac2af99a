// A request that a Loop stop running. It may come from any thread or from a signal handler, so it takes no
// lock.
#pragma once

#include <atomic>
#include <cerrno>
#include <optional>

#include "os/parking.hpp"
#include "wake/sleeper.hpp"

namespace horolog::detail {

class StopFlag {
 public:
  void request(std::optional<wake::Sleeper>& sleeper) noexcept {
    const int interrupted_codes_errno = errno;
    const bool is_open = (callers_.fetch_add(1) & closed) == 0;
    requested_.store(true);
    if (is_open) sleeper->interrupt();
    callers_.fetch_sub(1);
    errno = interrupted_codes_errno;
  }

  [[nodiscard]] const std::atomic<bool>& requested() const noexcept { return requested_; }
  [[nodiscard]] bool take() noexcept { return requested_.load() && requested_.exchange(false); }

  // A Loop may be destroyed as soon as it has seen the request, while that call is still using the sleeper.
  // This waits for such calls, and keeps later ones away from the sleeper. It has to look now and then,
  // because not every system lets a signal handler wake it.
  void close() noexcept {
    for (std::uint32_t seen = callers_ |= closed; seen != closed; seen = callers_.load()) {
      os::wait_on(callers_, seen, moment);
    }
  }

  void forget_other_threads() noexcept { callers_ &= closed; }

 private:
  static constexpr std::uint32_t closed = 1U << 31;
  static constexpr Nanos moment = 20'000;

  std::atomic<bool> requested_{false};
  os::Word callers_{0};  // how many are inside request(), and the flag above
};

}  // namespace horolog::detail
