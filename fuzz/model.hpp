// What a scheduler must do, in the plainest terms: two sorted maps, and arithmetic too wide to overflow.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <map>
#include <optional>

#include <horolog/time/cadence.hpp>

namespace horolog::fuzz {

__extension__ using Wide = __int128;

inline Nanos clamped(Wide time) { return static_cast<Nanos>(std::clamp<Wide>(time, long_ago, never)); }

class Model {
 public:
  using Id = std::size_t;

  struct Run {
    Id id = 0;
    Nanos wanted = 0;  // before it was moved up to the present
    Nanos period = 0;  // zero unless it repeats
    Missed policy = Missed::skip;
  };

  // A multimap keeps ties in the order of insertion, which is the order of their last start.
  using Queue = std::multimap<Nanos, Run>;

  Queue steady;
  Queue wall;

  [[nodiscard]] std::size_t pending() const { return steady.size() + wall.size(); }

  [[nodiscard]] std::optional<Nanos> deadline(Id id) const {
    if (const auto found = find(steady, id); found != steady.end()) return found->first;
    if (const auto found = find(wall, id); found != wall.end()) return found->second.wanted;
    return std::nullopt;
  }

  bool stop(Id id) {
    const auto named = [id](const auto& item) { return item.second.id == id; };
    return std::erase_if(steady, named) + std::erase_if(wall, named) != 0;
  }

  bool start(Queue& queue, Nanos present, const Run& run) {
    const bool was_pending = stop(run.id);
    queue.emplace(std::max(run.wanted, present), run);
    return was_pending;
  }

  // Queues the next tick of a run that has come due, and returns the one to deliver.
  Tick repeat(Run run, Nanos now) {
    const Wide missed = run.policy == Missed::burst ? 0 : (Wide{now} - run.wanted) / run.period;
    const Wide due = run.wanted + (run.policy == Missed::skip ? missed * run.period : 0);
    run.wanted = clamped(
        (run.policy == Missed::delay && (Wide{now} - run.wanted) * 10 > run.period ? now : due) + run.period);
    steady.emplace(run.wanted, run);
    return {to_time_point(clamped(due)), static_cast<std::uint64_t>(missed)};
  }

  // A deadline that had passed when it was given is still due after the clock is set back, if it still has.
  void step_wall(Nanos present) {
    Queue moved;
    for (const auto& [key, run] : wall) moved.emplace(std::min(key, std::max(run.wanted, present)), run);
    wall.swap(moved);
  }

  static Nanos after(Nanos now, Nanos delay) { return clamped(Wide{now} + std::max<Nanos>(delay, 0)); }

  static Nanos with_slack(Nanos deadline, Nanos slack) {
    const Wide step = std::bit_floor(static_cast<std::uint64_t>(std::max<Nanos>(slack, 1)));
    return deadline + step > never ? deadline : clamped((deadline + step - 1) / step * step);
  }

 private:
  static Queue::const_iterator find(const Queue& queue, Id id) {
    return std::find_if(queue.begin(), queue.end(), [id](const auto& item) { return item.second.id == id; });
  }
};

}  // namespace horolog::fuzz
