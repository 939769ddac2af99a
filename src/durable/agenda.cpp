#include "durable/agenda.hpp"

#include <algorithm>

#include "durable/events.hpp"

namespace horolog::durable::detail {
namespace {

std::string_view why_skipped(std::optional<SkipReason> reason) noexcept {
  if (!reason) return {};
  return reason == SkipReason::too_late ? "later than the grace period" : "the previous run was not over";
}

bool is_among(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

std::shared_ptr<const Repertoire> Agenda::repertoire() {
  if (steady_now(core_.clock) >= read_again_at_) {
    unreadable_.clear();
    read_again_at_ = never;
  }
  std::shared_ptr<const Repertoire> all = core_.registry.repertoire();
  if (unreadable_.empty()) return all;
  auto readable = std::make_shared<Repertoire>(*all);
  std::erase_if(readable->schedules, [this](const std::string& name) { return is_among(unreadable_, name); });
  return readable;
}

bool Agenda::add_due(Job job, Micros store_now) {
  std::shared_ptr<const Handling> handling = core_.registry.find(job.kind, true);
  if (handling == nullptr || is_among(locked_, job.kind)) return false;
  const Nanos now = steady_now(core_.clock);
  try {
    const Plan plan = plan_for(job, handling->options, store_now);
    entries_.push_back({std::make_shared<Claim>(core_, std::move(job), std::move(handling)), plan, now});
    return true;
  } catch (const cron::ParseError& error) {
    unreadable_.push_back(job.kind);
    read_again_at_ = earlier_of(read_again_at_, now + Duration(std::chrono::minutes(1)).nanos());
    tell_error(core_.options,
               store_error(Cause::other, core_.backend->traits.name,
                           "the schedule " + job.kind + " is left to other replicas: " + error.what()));
    return false;
  }
}

// One that is taken out of skipping_ here comes back only if the skip is stored. If it is not, the
// occurrences are skipped after the run.
void Agenda::add_overlaps(Micros store_now) {
  std::erase_if(skipping_, [&](const std::shared_ptr<Claim>& claim) {
    if (*claim->job.next_due + claim->job.jitter > store_now) return false;
    try {
      entries_.push_back({claim, skip_until(claim->job, store_now), steady_now(core_.clock)});
    } catch (const cron::ParseError&) {  // NOLINT(bugprone-empty-catch): add_due() reports it after the run
    }
    return true;
  });
}

Micros Agenda::next_overlap() const noexcept {
  Micros next = end_of_time;
  for (const auto& claim : skipping_) next = earlier_of(next, *claim->job.next_due + claim->job.jitter);
  return next;
}

void Agenda::on_ended(const std::shared_ptr<Claim>& claim) {
  if (claim->job.is_schedule()) std::erase(skipping_, claim);
  if (claim->before && !claim->outcome) unbegun_.push_back(claim);
}

void Agenda::put_back_unbegun() {
  for (; !unbegun_.empty(); unbegun_.pop_back()) {
    const Claim& claim = *unbegun_.back();
    const Statement undo{
        "update horolog.jobs set fence = null, lease = null, due = null, attempt = 0, missed = 0, "
        "  next_due = $4, version = version + 1 "
        "where kind = $1 and key = '' and fence = $2 and version = $3",
        {claim.job.kind, claim.job.fence, claim.before->version, claim.before->next_due}};
    core_.backend->write(core_.clock, {undo});
    core_.backend->hint(claim.job.kind);
  }
}

std::size_t Agenda::write_to(Request& request, std::size_t free) {
  // A process that was frozen in between must count what it has missed again.
  const Nanos too_old = steady_now(core_.clock) - Duration(std::chrono::seconds(1)).nanos();
  std::size_t runs = 0;
  for (Entry& entry : std::exchange(entries_, {})) {
    const auto& [passed, skip] = entry.plan;
    if (!skip && (runs == free || entry.planned_at < too_old)) continue;
    runs += skip ? 0U : 1U;
    request.takes.push_back({.name = entry.claim->job.kind,
                             .version = entry.claim->job.version,
                             .next_due = passed.next,
                             .due = passed.last,
                             .missed = skip ? passed.count : passed.count - 1,
                             .why_skipped = why_skipped(skip),
                             .history = to_bigint(entry.claim->handling->options.history)});
    entries_.push_back(std::move(entry));
  }
  return runs;
}

Claims Agenda::on_reply(const Reply& reply) {
  Claims claimed;
  locked_.clear();
  const std::vector<Entry> sent = std::exchange(entries_, {});
  for (std::size_t index = 0; index < sent.size(); ++index) {
    const auto& [passed, skip] = sent[index].plan;
    const std::shared_ptr<Claim>& claim = sent[index].claim;
    Job& job = claim->job;
    const Answer answer = reply.takes.at(index);
    if (answer == row_is_locked) locked_.push_back(job.kind);
    if (answer <= row_has_changed) continue;

    ++job.version;
    job.next_due = passed.next;
    if (skip) {
      tell(core_.options.on_skip,
           Skipped{job.kind, *skip, wall_time_of(passed.first), wall_time_of(passed.last), passed.count});
    } else {
      if (!job.due) claim->before = Claim::Before{passed.first, job.version};
      job.due = passed.last;
      job.missed = passed.count - 1;
      job.fence = answer;
      ++job.attempt;
      claimed.push_back(claim);
    }
    if (job.fence != 0 && job.next_due && claim->handling->options.overlap == Overlap::skip) {
      skipping_.push_back(claim);
    }
  }
  return claimed;
}

}  // namespace horolog::durable::detail
