#include <horolog/sched/territory.hpp>

#include <bit>
#include <span>

namespace horolog::detail {

constinit std::array<std::atomic<Core*>, Territory::plot_count> Territory::owners_{};

void Territory::claim_plot(std::size_t plot) noexcept {
  Core* owner = nullptr;
  if (owners_[plot].compare_exchange_strong(owner, core_, std::memory_order_relaxed)) {
    regions_.fetch_or(std::uint64_t{1} << (plot / plots_in_region), std::memory_order_relaxed);
  } else if (owner != core_) {
    owners_[plot].store(disputed(), std::memory_order_relaxed);
  }
}

Territory::~Territory() {
  for (std::uint64_t regions = regions_.load(std::memory_order_relaxed); regions != 0;
       regions &= regions - 1) {
    const auto region = static_cast<std::size_t>(std::countr_zero(regions));
    for (std::atomic<Core*>& plot : std::span(owners_).subspan(region * plots_in_region, plots_in_region)) {
      Core* owner = plot.load(std::memory_order_relaxed);
      if (owner == core_) plot.compare_exchange_strong(owner, nullptr, std::memory_order_relaxed);
    }
  }
}

}  // namespace horolog::detail
