// A job that this worker has claimed, from then until its ending is stored. Times in Nanos are on the steady
// clock.
#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include <horolog/durable/run.hpp>

#include "durable/core.hpp"

namespace horolog::durable::detail {

struct Claim {
  Claim(const Core& home, Job claimed, std::shared_ptr<const Handling> how) noexcept
      : core(home), job(std::move(claimed)), handling(std::move(how)) {}

  // Calls the handler and sets the outcome, unless too little of the lease is left to begin.
  void run();

  // From any thread, with no lock held, since it runs the user's stop callbacks.
  void stop(StopReason reason) noexcept;

  [[nodiscard]] Lease lease() const noexcept { return {job.kind, job.key, job.fence}; }

  const Core& core;
  Job job;  // only the worker's own thread changes it, and only next_due and version, which no Run shows
  const std::shared_ptr<const Handling> handling;  // null if it was forgotten while it was being claimed
  Nanos claimed_at = 0;

  // For the first claim of a schedule's occurrences: what would undo it.
  struct Before {
    Micros next_due = 0;
    std::int64_t version = 0;  // that the claim left
  };
  std::optional<Before> before;

  // It counts from before the claim or the renewal was sent, so the store's lease ends no earlier.
  std::atomic<Nanos> lease_end{long_ago};
  std::stop_source stop_source;
  std::atomic<StopReason> stop_reason{StopReason::none};
  std::atomic<bool> heeds_token{false};

  // The thread that runs it writes these, and the pool's lock hands them on.
  std::optional<Outcome> outcome;  // nothing if it did not begin
  std::string error;
  Nanos started = 0;
  Nanos ended = 0;
};

using Claims = std::vector<std::shared_ptr<Claim>>;

}  // namespace horolog::durable::detail
