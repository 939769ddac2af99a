#include "asio_grace.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace horolog::detail {
namespace {

// Stands for whatever that thread does.
OutsideWork in_any_round(OutsideWork work) noexcept {
  if (work.kind == OutsideWork::Kind::thread) work.round = std::numeric_limits<std::uint64_t>::max();
  return work;
}

}  // namespace

bool AsioGrace::should_wait(Nanos grace) {
  if (grace == 0) return false;
  const TimePoint now = std::chrono::steady_clock::now();  // first, so that the look is later than it
  const std::set<OutsideWork> found = finder_.find(grace);
  forget_what_has_ended(found);

  const auto has_grace = [&](const OutsideWork& work) {
    return !given_up_.contains(work) && !given_up_.contains(in_any_round(work));
  };
  if (std::ranges::any_of(found, has_grace)) {
    if (!waiting_since_) waiting_since_ = now;
    if (!quiet_since_) {
      quiet_since_ = now;
      found_at_first_ = found;
    }
    // Without this limit, handlers that keep coming in real time would keep the clock still for ever.
    constexpr Nanos most_graces = 100;
    if (Duration(now - *quiet_since_).nanos() < grace &&
        Duration(now - *waiting_since_).nanos() / most_graces < grace)
      return true;
    for (const OutsideWork& work : found)
      given_up_.insert(found_at_first_.contains(work) ? work : in_any_round(work));
  }
  end_wait();
  return false;
}

void AsioGrace::forget_what_has_ended(const std::set<OutsideWork>& found) {
  if (given_up_.empty()) return;
  std::set<OutsideWork> going_on = found;
  for (const OutsideWork& work : found) going_on.insert(in_any_round(work));
  std::erase_if(given_up_, [&](const OutsideWork& work) {
    return work.kind != OutsideWork::Kind::timed_wait && !going_on.contains(work);
  });
}

}  // namespace horolog::detail
