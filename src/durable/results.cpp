#include "durable/results.hpp"

#include <map>
#include <ranges>

#include "durable/events.hpp"

namespace horolog::durable::detail {

void Results::add(std::shared_ptr<Claim> claim, Micros store_now) {
  const Micros offset = store_now - floor_micros(steady_now(core_.clock));
  const Ending ending{
      .lease = claim->lease(),
      .outcome = claim->outcome,
      .retry_in = claim->outcome ? claim->handling->retry_in(*claim->outcome, claim->job.attempt) : 0,
      .error = claim->error,
      .started = floor_micros(claim->started) + offset,
      .ended = floor_micros(claim->ended) + offset};
  entries_.push_back({std::move(claim), ending});
  send_at_ = long_ago;
}

void Results::add_lapsed(Job job, std::shared_ptr<const Handling> handling, Micros store_now) {
  auto claim = std::make_shared<Claim>(core_, std::move(job), std::move(handling));
  claim->outcome = Outcome::lost;
  claim->error = "its worker did not renew the lease, and may have died";
  claim->started = claim->ended = steady_now(core_.clock);
  add(std::move(claim), store_now);
  entries_.back().ending.only_if_lapsed = true;
}

// Of a large batch only the last get records, since the history would drop the others at once.
void Results::write_to(Request& request) {
  std::map<const Handling*, std::size_t> recorded;
  for (Entry& entry : std::views::reverse(entries_)) {
    if (!entry.ending.outcome) continue;
    const Handling& handling = *entry.claim->handling;
    entry.ending.history =
        ++recorded[&handling] <= handling.options.history ? to_bigint(handling.options.history) : 0;
  }
  request.endings.reserve(entries_.size());
  for (const Entry& entry : entries_) request.endings.push_back(entry.ending);
}

bool Results::on_reply(const Reply& reply) {
  constexpr Duration wait_for_lock = std::chrono::milliseconds(50);
  std::vector<Entry> sent = std::exchange(entries_, {});
  bool all_count = true;
  for (std::size_t index = 0; index < sent.size(); ++index) {
    const Answer answer = reply.endings.at(index);
    if (answer != row_is_locked) {
      all_count &= report(sent[index], answer);
    } else if (!sent[index].ending.only_if_lapsed) {
      entries_.push_back(std::move(sent[index]));
    }
  }
  send_at_ = entries_.empty() ? never : steady_now(core_.clock) + wait_for_lock.nanos();
  return all_count;
}

void Results::on_no_reply() noexcept {
  for (Entry& entry : entries_) entry.may_be_stored = true;
}

bool Results::report(const Entry& entry, Answer answer) const {
  const Ending& ending = entry.ending;
  const Job& job = entry.claim->job;
  if (!ending.outcome) return true;
  if (answer == row_has_changed) {
    if (ending.only_if_lapsed || entry.may_be_stored) return true;
    const std::string name = job.is_schedule() ? job.kind : job.kind + ' ' + job.key;
    tell_error(core_.options,
               store_error(Cause::other, core_.backend->traits.name,
                           "the result of " + name + " was not recorded, since its lease was lost"));
    return false;
  }
  if (ending.outcome != Outcome::done) {
    tell(core_.options.on_failure, Record{.kind = job.kind,
                                          .key = job.key,
                                          .outcome = *ending.outcome,
                                          .due = wall_time_of(job.due.value_or(0)),
                                          .started = wall_time_of(ending.started),
                                          .ended = wall_time_of(ending.ended),
                                          .attempt = job.attempt,
                                          .missed = job.missed,
                                          .fence = job.fence,
                                          .error = entry.claim->error});
  }
  return true;
}

}  // namespace horolog::durable::detail
