// The endings that a worker has yet to store: those of its own runs, and of other workers' lapsed claims.
// They are kept until the store has answered, however long it is away. Only the worker's thread uses it.
#pragma once

#include "durable/claim.hpp"

namespace horolog::durable::detail {

class Results {
 public:
  explicit Results(const Core& core) noexcept : core_(core) {}

  void add(std::shared_ptr<Claim> claim, Micros store_now);
  void add_lapsed(Job job, std::shared_ptr<const Handling> handling, Micros store_now);

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] Nanos send_at() const noexcept { return send_at_; }

  // The request refers to them until the next call that adds or removes any.
  void write_to(Request& request);
  bool on_reply(const Reply& reply);  // false if a run of ours was refused as stale
  void on_no_reply() noexcept;

 private:
  struct Entry {
    std::shared_ptr<Claim> claim;
    Ending ending;
    bool may_be_stored = false;  // it was sent, and no reply came
  };

  [[nodiscard]] bool report(const Entry& entry, Answer answer) const;

  const Core& core_;
  std::vector<Entry> entries_;
  Nanos send_at_ = never;
};

}  // namespace horolog::durable::detail
