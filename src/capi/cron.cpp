// The part of the C API that is built into horolog-cron.

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>

#include <horolog/cron.hpp>

#include "capi/convert.hpp"

namespace capi = horolog::capi;

struct horolog_cron_schedule {
  horolog::cron::Schedule schedule;
};

// A Job's constructor starts it, so on a runtime its callback may use the handle, and even destroy it, before
// that constructor returns. So the handle is given out first, and whoever lets go of it last frees it: the
// creating call or the user.
struct horolog_cron_job {
  [[nodiscard]] horolog::cron::Job& job() const noexcept {
    return *std::launder(reinterpret_cast<horolog::cron::Job*>(room.data()));
  }

  void let_go() noexcept {
    if (--holders != 0) return;
    std::destroy_at(&job());
    delete this;
  }

  std::atomic<int> holders{2};
  alignas(horolog::cron::Job) mutable std::array<std::byte, sizeof(horolog::cron::Job)> room;
};

namespace horolog::capi {
namespace {

cron::JobOptions job_options_of(const horolog_cron_job_options& given, void* data) {
  cron::JobOptions options;
  if (given.grace != 0) options.grace = span_of(given.grace);
  if (given.has_last_due) options.last_due = to_wall_time(given.last_due);
  if (given.on_skip != nullptr) {
    options.on_skip = [on_skip = given.on_skip, data](const cron::Skipped& skipped) {
      const bool too_late = skipped.reason == cron::SkipReason::too_late;
      on_skip(data, {too_late ? HOROLOG_CRON_TOO_LATE : HOROLOG_CRON_MERGED, nanos_of(skipped.first),
                     nanos_of(skipped.last)});
    };
  }
  return options;
}

}  // namespace
}  // namespace horolog::capi

horolog_status horolog_cron_schedule_parse(const char* expression, const char* zone,
                                           horolog_cron_schedule** schedule) noexcept {
  return capi::create(schedule, [&] {
    capi::required(expression, "the expression is null");
    const horolog_cron_schedule parsed{
        horolog::cron::Schedule::parse(expression, zone != nullptr ? zone : "")};
    return std::make_unique<horolog_cron_schedule>(parsed).release();
  });
}

void horolog_cron_schedule_destroy(horolog_cron_schedule* schedule) noexcept { delete schedule; }

horolog_nanos horolog_cron_schedule_next(const horolog_cron_schedule* schedule,
                                         horolog_nanos after) noexcept {
  return capi::nanos_or_never(schedule->schedule.next(capi::wall_instant_of(after)));
}

horolog_nanos horolog_cron_schedule_utc_offset(const horolog_cron_schedule* schedule,
                                               horolog_nanos time) noexcept {
  return capi::nanos_of(schedule->schedule.utc_offset(capi::wall_instant_of(time)));
}

horolog_status horolog_cron_job_create(horolog_scheduler* scheduler, const horolog_cron_schedule* schedule,
                                       horolog_cron_callback callback, void* data,
                                       const horolog_cron_job_options* options,
                                       horolog_cron_job** job) noexcept {
  const horolog_status status = capi::status_of([&] {
    capi::required(job, "the pointer for the new handle is null");
    capi::required(schedule, "the schedule is null");
    capi::required(callback, "the callback is null");
    auto handle = std::make_unique<horolog_cron_job>();
    *job = handle.get();
    ::new (handle->room.data()) horolog::cron::Job(
        capi::checked_scheduler(scheduler), schedule->schedule,
        [callback, data](horolog::WallTime due) { callback(data, capi::nanos_of(due)); },
        capi::job_options_of(capi::or_defaults(options), data));
    handle.release()->let_go();
  });
  if (status != HOROLOG_OK) capi::give(job, nullptr);
  return status;
}

void horolog_cron_job_destroy(horolog_cron_job* job) noexcept {
  if (job == nullptr) return;
  job->job().stop_and_wait();
  job->let_go();
}

bool horolog_cron_job_stop(horolog_cron_job* job) noexcept { return job->job().stop(); }

bool horolog_cron_job_stop_and_wait(horolog_cron_job* job) noexcept { return job->job().stop_and_wait(); }

horolog_nanos horolog_cron_job_next_due(const horolog_cron_job* job) noexcept {
  return capi::nanos_or_never(job->job().next_due());
}
