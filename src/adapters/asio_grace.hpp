// Decides whether an AsioSim should wait in real time before it moves its clock.
//
// Work that outlasts the grace is given up on, so that it costs the grace once and not at every step:
//  - A thread that kept waking meanwhile polls. It is ignored until it has been seen idle.
//  - A thread that did not is in one long job. It is waited for again once it has blocked anew.
//  - A timed wait is where a pool's worker idles. That wait is ignored for good, but the worker's jobs are not.
#pragma once

#include <optional>
#include <set>

#include <horolog/detail/outside_work.hpp>
#include <horolog/time/duration.hpp>

namespace horolog::detail {

class AsioGrace {
 public:
  // Looks for work outside the contexts, and says whether there is any that still has grace.
  [[nodiscard]] bool should_wait(Nanos grace);

  // A handler has run, and may have begun more work. So the grace begins anew.
  void note_handler() noexcept { quiet_since_.reset(); }

  // No wait is under way any more.
  void end_wait() noexcept {
    waiting_since_.reset();
    quiet_since_.reset();
  }

 private:
  void forget_what_has_ended(const std::set<OutsideWork>& found);

  OutsideWorkFinder finder_;
  std::set<OutsideWork> given_up_;
  std::set<OutsideWork> found_at_first_;  // at quiet_since_
  std::optional<TimePoint> waiting_since_;
  std::optional<TimePoint> quiet_since_;
};

}  // namespace horolog::detail
