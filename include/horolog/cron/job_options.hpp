// Where a cron::Job runs, and what it does about firings that it could not run on time.
// Threads: plain values. on_skip is called where the job's callback is, and under the same rules.
//
//   horolog::cron::Job report(loop, nightly, send_report, {.grace = 4h, .last_due = store.last_report()});
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <functional>
#include <optional>

#include <horolog/executor.hpp>
#include <horolog/time/duration.hpp>

namespace horolog::cron {

enum class SkipReason {
  too_late,  // they were later than the grace period
  merged,    // they came due together with another, and one call stands for them all
};

// Successive firings that get no call of their own.
struct Skipped {
  SkipReason reason;
  WallTime first;
  WallTime last;  // the same as `first` if there was only one
};

struct JobOptions {
  Duration grace = std::chrono::nanoseconds(never);  // a firing later than this is skipped

  // The due time of the last call, as the caller stored it before a restart. The job goes on from there: what
  // it has missed since is made up in one call, and nothing up to then is run again. With this set, a call
  // that stands for several firings gets the latest of their due times, which is the one to store.
  std::optional<WallTime> last_due{};

  // Hears of skipped firings, once for each reason, before the call that stands for them if there is one.
  std::function<void(const Skipped&)> on_skip{};

  // Runs the callback and on_skip there, by the rules of ExecutorTimer. The time that a firing waits for the
  // executor, or for the run before, counts as a stall: firings merge, and the grace period applies.
  Executor executor{};
};

}  // namespace horolog::cron

#endif
