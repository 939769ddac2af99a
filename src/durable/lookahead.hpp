// How many timers to claim beyond the free threads. A commit costs as much as hundreds of quick handlers, so
// a backlog is claimed in batches, but never of more than the threads have been getting through in a moment.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include <horolog/durable/options.hpp>

namespace horolog::durable::detail {

class Lookahead {
 public:
  // A claim that has waited this long for a thread is handed back, so that another worker can have it.
  static constexpr Nanos patience = Duration(std::chrono::milliseconds(100)).nanos();

  explicit Lookahead(const JobsOptions& options) noexcept
      : threads_(static_cast<double>(options.threads)),
        most_(std::min(static_cast<double>(options.claim_ahead), 1e6)) {}

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(size_); }

  void on_run(Nanos duration) noexcept {
    const auto latest = static_cast<double>(duration);
    typical_run_ = typical_run_ ? *typical_run_ + (latest - *typical_run_) / 16 : latest;
  }

  void on_handed_back() noexcept {
    typical_run_.reset();
    size_ = 0;
  }

  void on_look(bool filled_its_room) noexcept {
    if (!filled_its_room || !typical_run_) {
      size_ = 0;
      return;
    }
    const double begun_soon = threads_ * (patience / 4.0) / std::max(*typical_run_, 1.0);
    size_ = std::min({size_ * 4 + 4, begun_soon, most_});
  }

 private:
  const double threads_;
  const double most_;
  std::optional<double> typical_run_;
  double size_ = 0;
};

}  // namespace horolog::durable::detail
