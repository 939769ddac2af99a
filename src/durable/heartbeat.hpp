// Renews a worker's leases, all together, four times in each. Only the worker's thread uses it.
#pragma once

#include "durable/pool.hpp"

namespace horolog::durable::detail {

class Heartbeat {
 public:
  explicit Heartbeat(Duration lease) noexcept : lease_(lease.nanos()) {}

  [[nodiscard]] Nanos due_at() const noexcept { return due_at_; }

  // `sent_at` is from before the exchange that made the claim.
  void on_claim(Claim& claim, Nanos sent_at) noexcept {
    claim.lease_end.store(sent_at + lease_);
    due_at_ = earlier_of(due_at_, sent_at + lease_ / 4);
  }

  void on_idle() noexcept { due_at_ = never; }

  // The store takes one of our leases for lapsed, as it does after a step of its clock.
  void renew_all_now() noexcept { due_at_ = long_ago; }

  void write_to(Request& request, const Pool& pool, Nanos now) {
    sent_.clear();
    is_beating_ = now >= due_at_;
    if (!is_beating_) return;
    for (auto& claim : pool.held()) {
      const Nanos end = claim->lease_end.load();
      const bool is_fresh = end > now + lease_ - lease_ / 8 && due_at_ != long_ago;
      if (is_fresh || end == long_ago) continue;
      request.renewals.push_back(claim->lease());
      sent_.push_back(std::move(claim));
    }
  }

  void on_reply(const Reply& reply, Nanos sent_at) {
    if (is_beating_) due_at_ = sent_at + lease_ / 4;
    const Claims sent = std::exchange(sent_, {});
    for (std::size_t index = 0; index < sent.size(); ++index) {
      const Answer answer = reply.renewals.at(index);
      if (answer == row_is_locked) {
        due_at_ = sent_at + lease_ / 32;
      } else if (answer == row_has_changed) {
        sent[index]->lease_end.store(long_ago);
        sent[index]->stop(StopReason::lease_lost);
      } else {
        sent[index]->lease_end.store(sent_at + lease_);
      }
    }
  }

 private:
  const Nanos lease_;
  Nanos due_at_ = never;
  bool is_beating_ = false;
  Claims sent_;
};

}  // namespace horolog::durable::detail
