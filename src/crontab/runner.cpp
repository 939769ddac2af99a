#include "crontab/runner.hpp"

#include <stdexcept>
#include <utility>

#include "crontab/text.hpp"

namespace horolog::crontab {
namespace {

// After the kill: for the processes to go, and for their results to be stored.
constexpr std::chrono::seconds last_wait{1};

std::unique_ptr<Timetable> make_timetable(Scheduler& scheduler, Runs& runs, Log& log,
                                          const RunnerOptions& options) {
  if (options.sharing.store.empty())
    return std::make_unique<LocalTimetable>(scheduler, runs, log, options.policy);
#ifdef HOROLOG_HAS_DURABLE
  return make_stored_timetable(scheduler, runs, log, options.policy, options.limits, options.sharing);
#else
  throw std::invalid_argument("--store: this horolog was built without horolog::durable");
#endif
}

JobList those_with_schedule(JobList jobs, bool wanted) {
  std::erase_if(jobs, [&](const auto& job) { return job->schedule.has_value() != wanted; });
  return jobs;
}

Event job_event(const Job& job) {
  return {Level::info,
          "job",
          job.name,
          times_in_words(job) + (job.user.empty() ? "" : ", as " + job.user) + ": " + job.command,
          {{"line", static_cast<std::int64_t>(job.line)}, {"schedule", job.when}, {"command", job.command}}};
}

}  // namespace

Runner::Runner(Scheduler& scheduler, Processes& processes, Log& log, RunnerOptions options,
               Environment environment)
    : scheduler_(scheduler),
      log_(log),
      options_(std::move(options)),
      runs_(scheduler, processes, log, options_.limits, std::move(environment),
            [this] { advance_shutdown(); }),
      at_start_(scheduler, runs_, log, options_.policy),
      timetable_(make_timetable(scheduler, runs_, log, options_)),
      drain_timer_(scheduler, [this] { end_runs(); }),
      give_up_timer_(scheduler, [this] { give_up(); }) {}

void Runner::start(Table table) {
  is_loading_ = true;
  on_read(std::move(table));
}

void Runner::reload() {
  if (phase_ != Phase::running) return;
  must_reload_ = std::exchange(is_loading_, true);
  if (must_reload_) return;
  reader_ = Thread(scheduler_, [this] {
    scheduler_.post(
        [this, table = load(options_.source, Purpose::reload)]() mutable { on_read(std::move(table)); });
  });
}

void Runner::on_read(Table table) {
  if (phase_ != Phase::running) return finish_loading();
  for (const Diagnostic& diagnostic : table.diagnostics) {
    log_.write(Event{diagnostic.severity == Severity::error ? Level::error : Level::warning,
                     "file",
                     "",
                     place_of(diagnostic, options_.source.path) + ": " + diagnostic.text,
                     {{"line", static_cast<std::int64_t>(diagnostic.line)}}});
  }
  if (!table.has_errors()) return install(std::move(table));
  report(Level::error, "not_loaded", options_.source.path + " has errors, so the jobs stay as they were");
  finish_loading();
}

void Runner::install(Table table) {
  JobList jobs;
  for (Job& job : table.jobs) jobs.push_back(std::make_shared<const Job>(std::move(job)));
  timetable_->replace(those_with_schedule(jobs, true), [this, jobs](const std::string& failure) {
    if (phase_ == Phase::running) on_installed(jobs, failure);
    finish_loading();
  });
}

void Runner::on_installed(const JobList& jobs, const std::string& failure) {
  if (!failure.empty()) {
    report(Level::error, "not_loaded", failure);
    if (has_started_) return;
    failure_ = failure;
    return shut_down("could not start");
  }
  for (const auto& job : jobs) log_.write(job_event(*job));
  log_.write(Event{Level::info,
                   "loaded",
                   "",
                   (has_started_ ? "reloaded " : "loaded ") + counted(jobs.size(), "job") + " from " +
                       options_.source.path,
                   {{"jobs", static_cast<std::int64_t>(jobs.size())}}});
  if (!std::exchange(has_started_, true))
    at_start_.replace(those_with_schedule(jobs, false), [](const std::string&) {});
}

void Runner::finish_loading() {
  is_loading_ = false;
  if (must_reload_) reload();
  advance_shutdown();
}

void Runner::shut_down(const std::string& cause) {
  if (phase_ != Phase::running) return;
  phase_ = Phase::draining;
  const std::size_t running = runs_.running();
  report(Level::info, "stopping",
         cause + (running == 0
                      ? "; stopping"
                      : "; waiting up to " + span_text(options_.drain) + " for " + counted(running, "run")));
  drain_timer_.start(options_.drain);
  at_start_.stop([] {});
  timetable_->stop([this] {
    timetable_has_stopped_ = true;
    advance_shutdown();
  });
}

void Runner::end_runs() {
  if (phase_ != Phase::draining) return;
  phase_ = Phase::ending;
  drain_timer_.stop();
  timetable_->cut_short();
  runs_.end_all();
  give_up_timer_.start(std::chrono::nanoseconds(
      saturating_add(options_.limits.kill_after.count(), Duration(last_wait).nanos())));
  advance_shutdown();
}

// The timetable comes first: until it has stopped, a run that it has claimed may be on its way to us.
void Runner::advance_shutdown() {
  if (!timetable_has_stopped_ || runs_.running() != 0) return;
  if (phase_ == Phase::draining) return end_runs();
  if (phase_ != Phase::ending || !runs_.nothing_left() || is_loading_) return;
  phase_ = Phase::stopped;
  give_up_timer_.stop();
  report(Level::info, "stopped", "stopped");
}

void Runner::give_up() {
  phase_ = Phase::gave_up;
  report(Level::warning, "stopped",
         !runs_.nothing_left()     ? "stopped, but some processes could not be ended"
         : !timetable_has_stopped_ ? "stopped without an answer from the store"
                                   : "stopped while the file was being read");
}

void Runner::report(Level level, const char* kind, std::string message) {
  log_.write(Event{level, kind, "", std::move(message)});
}

}  // namespace horolog::crontab
