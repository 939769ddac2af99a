// Tells from a timer's address which core it belongs to. Not for users.
// Threads: any, with no lock.
//
// Reading the core from the timer is often a cache miss, and the processor can run only a few starts ahead of
// a load. Stores it can leave far behind. So memory is divided into plots, and one table for the process
// records for each plot the core that all its timers have, or that they differ. Then only the timer can say.
//
// Relaxed order is enough. A plot goes from vacant to a core to disputed, and back to vacant only when that
// core has no timers left. Whoever uses a timer comes after its claim, and so reads its core or disputed.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace horolog::detail {

class Core;

// The plots of one core. It gives them up when it goes.
class Territory {
 public:
  static constexpr std::size_t plot_size = std::size_t{64} * 1024;
  static constexpr std::size_t plot_count = std::size_t{64} * 1024;  // addresses 4 GiB apart share a plot

  explicit Territory(Core* core) noexcept : core_(core) {}
  Territory(const Territory&) = delete;
  Territory& operator=(const Territory&) = delete;
  ~Territory();

  void claim(const void* timer) noexcept {
    const std::size_t plot = plot_of(timer);
    const Core* const owner = owners_[plot].load(std::memory_order_relaxed);
    if (owner != core_ && owner != disputed()) [[unlikely]]
      claim_plot(plot);
  }

  // The core that claimed this living timer, or null if its plot is disputed.
  [[nodiscard]] static Core* owner_of(const void* timer) noexcept {
    Core* const owner = owners_[plot_of(timer)].load(std::memory_order_relaxed);
    return reinterpret_cast<std::uintptr_t>(owner) > disputed_mark ? owner : nullptr;
  }

 private:
  static constexpr std::size_t plots_in_region = plot_count / 64;
  static constexpr std::uintptr_t disputed_mark = 1;

  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed
  static Core* disputed() noexcept { return reinterpret_cast<Core*>(disputed_mark); }

  static std::size_t plot_of(const void* timer) noexcept {
    return reinterpret_cast<std::uintptr_t>(timer) / plot_size % plot_count;
  }

  void claim_plot(std::size_t plot) noexcept;

  static std::array<std::atomic<Core*>, plot_count> owners_;  // only the pages in use take memory

  Core* const core_;
  std::atomic<std::uint64_t> regions_{0};  // which 64ths of the table to look through at the end
};

}  // namespace horolog::detail
