#include <vector>

#include "capi/rig.hpp"

namespace horolog::test::c {
namespace {

constexpr horolog_nanos millennium = 946'684'800 * second;  // where a sim's wall clock starts

struct Parsed {
  explicit Parsed(const char* expression, const char* zone = "UTC") {
    REQUIRE_OK(horolog_cron_schedule_parse(expression, zone, &schedule));
  }
  Parsed(const Parsed&) = delete;
  Parsed& operator=(const Parsed&) = delete;
  ~Parsed() { horolog_cron_schedule_destroy(schedule); }

  horolog_cron_schedule* schedule = nullptr;
};

struct JobLog {
  static void run(void* data, horolog_nanos due) { static_cast<JobLog*>(data)->runs.push_back(due); }
  static void skip(void* data, horolog_cron_skipped skipped) {
    static_cast<JobLog*>(data)->skips.push_back(skipped);
  }

  std::vector<horolog_nanos> runs;
  std::vector<horolog_cron_skipped> skips;
};

}  // namespace

TEST_CASE("a schedule gives its next firing in its zone") {
  const Parsed nightly("30 2 * * *", "America/New_York");
  CHECK(horolog_cron_schedule_next(nightly.schedule, millennium) == millennium + 450 * HOROLOG_MINUTE);
  CHECK(horolog_cron_schedule_utc_offset(nightly.schedule, millennium) == -5 * hour);
  CHECK(horolog_cron_schedule_next(nightly.schedule, HOROLOG_NEVER) == HOROLOG_NEVER);
  CHECK(horolog_cron_schedule_next(nightly.schedule, INT64_MIN) < 0);

  const Parsed typed(" 30\t2 * * sat \r\n");
  CHECK(horolog_cron_schedule_next(typed.schedule, millennium) == millennium + 150 * HOROLOG_MINUTE);
  const Parsed local("* * * * *", nullptr);
  CHECK(horolog_cron_schedule_next(local.schedule, millennium) == millennium + HOROLOG_MINUTE);
}

TEST_CASE("a bad schedule or job is refused with its cause") {
  const Rig rig(Kind::sim);
  const Parsed hourly("@hourly");
  const auto check_parse = [&](const char* expression, const char* zone, const char* cause) {
    horolog_cron_schedule* schedule = hourly.schedule;
    check_failure(horolog_cron_schedule_parse(expression, zone, &schedule), HOROLOG_ERROR_ARGUMENT, cause);
    CHECK(schedule == nullptr);
  };
  check_parse("0 25 * * *", "UTC", "hour field, column 3");
  check_parse("@daily", "Mars/Olympus", "time zone");
  check_parse(nullptr, "UTC", "expression is null");

  horolog_cron_job* job = nullptr;
  const auto check_job = [&](horolog_status status, const char* cause) {
    check_failure(status, HOROLOG_ERROR_ARGUMENT, cause);
    CHECK(job == nullptr);
  };
  const horolog_cron_job_options negative{-1, false, 0, nullptr};
  check_job(horolog_cron_job_create(rig.scheduler, hourly.schedule, JobLog::run, nullptr, &negative, &job),
            "grace");
  check_job(horolog_cron_job_create(nullptr, hourly.schedule, JobLog::run, nullptr, nullptr, &job),
            "scheduler is null");
  check_job(horolog_cron_job_create(rig.scheduler, nullptr, JobLog::run, nullptr, nullptr, &job),
            "schedule is null");
  check_job(horolog_cron_job_create(rig.scheduler, hourly.schedule, nullptr, nullptr, nullptr, &job),
            "callback is null");
  check_job(horolog_cron_job_create(rig.scheduler, hourly.schedule, JobLog::run, nullptr, nullptr, nullptr),
            "new handle is null");
  horolog_cron_job_destroy(nullptr);
}

TEST_CASE("a job outlives its schedule, and runs until it is stopped") {
  const Rig rig(Kind::sim);
  JobLog log;
  horolog_cron_job* job = nullptr;
  REQUIRE_OK(
      horolog_cron_job_create(rig.scheduler, Parsed("@hourly").schedule, JobLog::run, &log, nullptr, &job));
  REQUIRE_OK(horolog_sim_advance(rig.sim, hour));
  REQUIRE_OK(horolog_sim_jump(rig.sim, hour + 59 * HOROLOG_MINUTE));
  CHECK(log.runs == std::vector{millennium + hour, millennium + 2 * hour});
  CHECK(horolog_cron_job_next_due(job) == millennium + 3 * hour);
  CHECK(horolog_cron_job_stop(job));
  CHECK(!horolog_cron_job_stop_and_wait(job));
  CHECK(horolog_cron_job_next_due(job) == HOROLOG_NEVER);
  horolog_cron_job_destroy(job);
}

TEST_CASE("a job makes up for a restart, and reports what it skips") {
  Rig rig(Kind::sim);
  JobLog log;
  const horolog_cron_job_options options{90 * HOROLOG_MINUTE, true, millennium - 5 * hour, JobLog::skip};
  horolog_cron_job* job = nullptr;
  REQUIRE_OK(
      horolog_cron_job_create(rig.scheduler, Parsed("@hourly").schedule, JobLog::run, &log, &options, &job));
  REQUIRE_OK(horolog_sim_advance(rig.sim, 0));
  CHECK(log.runs == std::vector{millennium});
  REQUIRE(log.skips.size() == 2);
  CHECK(log.skips[0].reason == HOROLOG_CRON_TOO_LATE);
  CHECK(log.skips[0].first == millennium - 4 * hour);
  CHECK(log.skips[0].last == millennium - 2 * hour);
  CHECK(log.skips[1].reason == HOROLOG_CRON_MERGED);
  CHECK(log.skips[1].first == millennium - hour);
  rig.destroy();
  CHECK(horolog_cron_job_next_due(job) == HOROLOG_NEVER);
  horolog_cron_job_destroy(job);
}

TEST_CASE("a job may destroy itself, even in a call that comes at once") {
  on_each_scheduler([](Rig& rig) {
    const Parsed yearly("@yearly");
    const horolog_cron_job_options overdue{0, true, 0, nullptr};
    constexpr int rounds = 200;
    horolog_cron_job* job = nullptr;
    Probe probe{[&] { horolog_cron_job_destroy(job); }};
    const horolog_cron_callback run = [](void* data, horolog_nanos) { Probe::run(data); };
    for (int at = 0; at < rounds; ++at) {
      REQUIRE_OK(horolog_cron_job_create(rig.scheduler, yearly.schedule, run, &probe, &overdue, &job));
      rig.run();
    }
    CHECK(probe.runs == rounds);
  });
}

}  // namespace horolog::test::c
