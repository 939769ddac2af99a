// What a store says of its jobs and of their past. A job is a timer or a schedule.
// Threads: plain values. Their times are on the store's clock, in whole microseconds.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <horolog/time/duration.hpp>

namespace horolog::durable {

enum class State {
  waiting,  // for its time, for a retry, or for a worker
  running,  // claimed; if its worker has died, until one that handles its kind notices
  paused,
  failed,  // a timer that has run out of attempts; a schedule goes on instead, and keeps the error
};

struct JobInfo {
  std::string kind;  // or the schedule's name
  std::string key;   // empty for a schedule
  State state = State::waiting;
  bool handled = false;            // by the Jobs that was asked
  std::optional<WallTime> due{};   // of the run that is waiting, running or has failed
  std::optional<WallTime> next{};  // when a run may next begin, with jitter or backoff; nothing if none will
  std::int64_t attempts = 0;       // used so far on the present run
  std::string error{};             // of the latest attempt, if that failed
  std::size_t payload_size = 0;
  std::string expression{};  // these three are a schedule's
  std::string zone{};
  std::int64_t revision = 0;
};

struct ListFilter {
  std::optional<std::string> kind{};
  std::optional<std::string> key{};  // the empty key selects the schedules
  std::optional<State> state{};
  std::size_t limit = 1000;
  std::size_t offset = 0;
};

// How many jobs of one kind are in each state.
struct KindInfo {
  std::string kind;
  bool handled = false;  // by the Jobs that was asked
  std::int64_t waiting = 0;
  std::int64_t running = 0;
  std::int64_t paused = 0;
  std::int64_t failed = 0;
};

enum class Outcome {
  done,
  failed,  // the handler threw
  timed_out,
  interrupted,  // by the end of a drain
  lost,         // its worker died, froze or could not reach the store
  skipped,      // occurrences of a schedule that got no run
};

// One attempt, or one batch of skipped occurrences.
struct Record {
  std::string kind;
  std::string key;
  Outcome outcome = Outcome::done;
  WallTime due{};
  WallTime started{};  // the same as `ended` if it was skipped, or if its worker never reported
  WallTime ended{};
  std::int64_t attempt = 0;
  std::int64_t missed = 0;  // as Run::missed(), or how many were skipped
  std::int64_t fence = 0;
  std::string error{};  // or why they were skipped
};

struct HistoryFilter {
  std::optional<std::string> kind{};
  std::optional<std::string> key{};
  std::size_t limit = 100;
};

enum class SkipReason {
  too_late,       // they were later than the grace period
  still_running,  // with Overlap::skip
};

// Successive occurrences of a schedule that get no run. Those that merge into one are in Run::missed().
struct Skipped {
  std::string name;
  SkipReason reason = SkipReason::too_late;
  WallTime first{};
  WallTime last{};
  std::int64_t count = 0;
};

}  // namespace horolog::durable

#endif
