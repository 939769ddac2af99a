#include "crontab/local_timetable.hpp"

#include <optional>
#include <utility>

#include <horolog/cron/job.hpp>
#include <horolog/timer.hpp>

#include "crontab/text.hpp"

namespace horolog::crontab {
namespace {

bool have_same_times(const Job& a, const Job& b) {
  const auto zone_of = [](const Job& job) { return job.schedule ? job.schedule->zone() : ""; };
  return equals_in_any_case(a.when, b.when) && zone_of(a) == zone_of(b);
}

}  // namespace

class LocalTimetable::Entry : public std::enable_shared_from_this<Entry> {
 public:
  explicit Entry(LocalTimetable& owner)
      : owner_(owner),
        delays_(owner.policy_.backoff()),
        retry_(owner.scheduler_, [this] { start_attempt(); }) {}

  // The timer of an unchanged schedule stays, so that it keeps its phase and loses no firing that is due.
  void follow(std::shared_ptr<const Job> job) {
    const std::shared_ptr<const Job> before = std::exchange(job_, std::move(job));
    if (before && have_same_times(*before, *job_)) return;
    timer_.reset();
    if (!job_->schedule) return on_due(owner_.scheduler_.wall_now());
    timer_.emplace(
        owner_.scheduler_, *job_->schedule, [this](WallTime due) { on_due(due); },
        cron::JobOptions{.grace = owner_.policy_.grace,
                         .on_skip = [this](const cron::Skipped& skipped) { on_skip(skipped); }});
  }

 private:
  void on_due(WallTime due) {
    if (owner_.runs_.is_running(job_->name) || retry_.pending()) {
      owner_.log_.write(skipped_event(job_->name, SkipCause::still_running, due, due));
      return;
    }
    due_ = due;
    attempt_ = 0;
    delays_.reset();
    start_attempt();
  }

  void on_skip(const cron::Skipped& skipped) {
    if (skipped.reason == cron::SkipReason::too_late) {
      owner_.log_.write(skipped_event(job_->name, SkipCause::too_late, skipped.first, skipped.last));
      return;
    }
    const std::string first = utc_time(skipped.first);
    const std::string last = utc_time(skipped.last);
    owner_.log_.write(
        Event{Level::warning,
              "merged",
              job_->name,
              "the runner was held up, so one run also stands for those due " + first + " to " + last,
              {{"due", first}, {"last_due", last}}});
  }

  void start_attempt() {
    owner_.runs_.start({.job = job_,
                        .due = due_,
                        .attempt = ++attempt_,
                        .done = [weak = weak_from_this()](const Result& result) {
                          // A reload or the shutdown may have removed the entry.
                          const auto entry = weak.lock();
                          if (!entry || result.failure.empty()) return;
                          if (const auto delay = entry->delays_.next()) entry->retry_.start(*delay);
                        }});
  }

  LocalTimetable& owner_;
  std::shared_ptr<const Job> job_;
  WallTime due_;
  std::int64_t attempt_ = 0;
  BackoffDelays delays_;
  Timer retry_;
  std::optional<cron::Job> timer_;
};

LocalTimetable::LocalTimetable(Scheduler& scheduler, Runs& runs, Log& log, Policy policy)
    : scheduler_(scheduler), runs_(runs), log_(log), policy_(policy) {}

void LocalTimetable::replace(JobList jobs, std::function<void(const std::string&)> done) {
  auto before = std::exchange(entries_, {});
  for (std::shared_ptr<const Job>& job : jobs) {
    auto kept = before.extract(job->name);
    const auto& entry = entries_[job->name] =
        kept ? std::move(kept.mapped()) : std::make_shared<Entry>(*this);
    entry->follow(std::move(job));
  }
  done("");
}

void LocalTimetable::stop(std::function<void()> done) {
  entries_.clear();
  done();
}

}  // namespace horolog::crontab
