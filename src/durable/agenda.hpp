// A worker's dealings with schedules. A look finds one that is due, this works out its plan, and the next
// exchange takes it if its row is unchanged. So no lock is held while a worker thinks, or is frozen.
// Only the worker's thread uses it.
#pragma once

#include "durable/claim.hpp"
#include "durable/occurrences.hpp"

namespace horolog::durable::detail {

class Agenda {
 public:
  explicit Agenda(Core& core) noexcept : core_(core) {}

  // What to look for: all that is handled, but for schedules that this process could not read a moment ago.
  [[nodiscard]] std::shared_ptr<const Repertoire> repertoire();

  // Returns whether the next exchange is to take it.
  bool add_due(Job job, Micros store_now);

  // With Overlap::skip, the holder of a run skips each occurrence as it passes, so that it is reported on
  // time.
  void add_overlaps(Micros store_now);
  [[nodiscard]] Micros next_overlap() const noexcept;
  void on_ended(const std::shared_ptr<Claim>& claim);

  // Undoes the takes whose runs did not begin, so that the occurrences count as missed, and merge with later
  // ones. Where the row has changed since, the run is handed back as it is. Throws durable::Error.
  void put_back_unbegun();

  [[nodiscard]] bool has_takes() const noexcept { return !entries_.empty(); }
  [[nodiscard]] Nanos read_again_at() const noexcept { return read_again_at_; }

  // Writes the skips and at most `free` runs, and returns how many runs that is.
  std::size_t write_to(Request& request, std::size_t free);
  [[nodiscard]] Claims on_reply(const Reply& reply);
  void on_no_reply() noexcept { entries_.clear(); }

 private:
  struct Entry {
    std::shared_ptr<Claim> claim;
    Plan plan;
    Nanos planned_at = 0;
  };

  Core& core_;
  std::vector<Entry> entries_;
  Claims skipping_;  // running, with Overlap::skip
  Claims unbegun_;
  std::vector<std::string> locked_;      // in the last exchange
  std::vector<std::string> unreadable_;  // until read_again_at_
  Nanos read_again_at_ = never;
};

}  // namespace horolog::durable::detail
