// All that a worker says to its store and hears from it. One exchange is one transaction, which does these in
// order: it ends runs, renews leases, takes schedules, and looks for more to do.
// The stores only apply what the worker has decided, and each write names the fence or version that it
// expects. docs/durable.md describes the columns, and models/lease.pml checks the protocol.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <horolog/durable/records.hpp>

#include "durable/micros.hpp"
#include "durable/sql.hpp"

namespace horolog::durable::detail {

// As the history has it.
[[nodiscard]] std::string_view name_of(Outcome outcome) noexcept;
[[nodiscard]] Outcome outcome_named(std::string_view name) noexcept;

// A row of the table of jobs.
struct Job {
  // In the order of the members. A store adds whether it has lapsed.
  static constexpr std::string_view columns =
      "kind, key, payload, due, wake, attempt, missed, fence, next_due, ended, expression, zone, jitter, "
      "version";
  [[nodiscard]] static Job from(Row row);

  [[nodiscard]] bool is_schedule() const noexcept { return key.empty(); }

  std::string kind;
  std::string key;
  std::string payload;
  std::optional<Micros> due;  // nothing for a schedule between runs
  Micros wake = 0;
  std::int64_t attempt = 0;
  std::int64_t missed = 0;
  std::int64_t fence = 0;
  std::optional<Micros> next_due;
  std::optional<Micros> ended;
  std::string expression;
  std::string zone;
  Micros jitter = 0;
  std::int64_t version = 0;
  bool lapsed = false;  // it is claimed, and the lease has run out
};

// Names one claim.
struct Lease {
  std::string_view kind;
  std::string_view key;
  std::int64_t fence = 0;
};

struct Ending {
  Lease lease;
  std::optional<Outcome> outcome;  // nothing if it is handed back without having begun
  bool only_if_lapsed = false;     // the claim is another worker's
  // Nothing if there is to be no further attempt. After a failure or a timeout the delay counts from now.
  // After anything else the job keeps its place in the queue.
  std::optional<Micros> retry_in;
  std::string_view error;
  Micros started = 0;
  Micros ended = 0;
  std::int64_t history = 0;  // how many records the kind keeps; with 0, none is written
};

// Moves a schedule on, and either claims a run or records that some occurrences were skipped.
struct Take {
  std::string_view name;
  std::int64_t version = 0;
  std::optional<Micros> next_due;
  Micros due = 0;
  std::int64_t missed = 0;
  std::string_view why_skipped;  // empty for a run
  std::int64_t history = 0;
};

// What a worker handles.
struct Repertoire {
  struct Kind {
    std::string name;
    bool may_claim_ahead = false;
  };

  std::vector<Kind> kinds;
  std::vector<std::string> schedules;  // sorted
};

// A crash uses up an attempt of all that was claimed, so a retry is never claimed ahead. Nor is a payload
// larger than this, which bounds a worker's memory.
inline constexpr std::int64_t largest_payload_ahead = 8192;

struct Request {
  std::vector<Ending> endings;
  std::vector<Lease> renewals;
  std::vector<Take> takes;
  Micros lease = 0;

  const Repertoire* repertoire = nullptr;
  std::int64_t free = 0;  // how many more can begin at once
  std::int64_t room = 0;  // how many may be claimed, those included; with 0 there is no look
};

// To one write. Any answer above these means that it was applied; for a run that was taken, it is the fence.
using Answer = std::int64_t;
inline constexpr Answer row_is_locked = -1;
inline constexpr Answer row_has_changed = 0;

struct Reply {
  Micros now = 0;
  std::vector<Answer> endings;
  std::vector<Answer> renewals;
  std::vector<Answer> takes;

  // Timers that are now claimed, schedules that are due, and jobs of either sort that have lapsed. No timer
  // is claimed past one of the others, which so keep their turn.
  std::vector<Job> found;
  bool more = false;          // more may be due already, and then the next two say nothing
  bool blocked = false;       // something is due, but another transaction has locked it
  Micros next = end_of_time;  // the earliest due time or end of a lease that is still to come
};

}  // namespace horolog::durable::detail
