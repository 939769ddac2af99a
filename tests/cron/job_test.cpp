#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <horolog/cron.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>

#include "cron/times.hpp"
#include "support/driver.hpp"
#include "support/pool.hpp"
#include "support/process.hpp"

#ifdef HOROLOG_TEST_CAN_REDIRECT
#include "support/wall_clock.hpp"
#endif

using namespace horolog;
using namespace horolog::test;
using cron::Job;
using cron::Schedule;

namespace {

Schedule utc(const std::string& expression) { return Schedule::parse(expression, "UTC"); }

// One job in virtual time, with a record of its calls.
class Watched {
 public:
  Watched(const Schedule& schedule, const std::string& start, cron::JobOptions options = {})
      : zone_(zone_named(schedule.zone())) {
    sim.set_wall(at(start));
    options.on_skip = [this](const cron::Skipped& skipped) { record(skipped); };
    job.emplace(sim, schedule, [this](WallTime due) { record(due); }, std::move(options));
  }

  // Those since the last look: "02:30", or "02:30@05:00" for one that was due at 02:30 and came at 05:00.
  std::string calls() { return std::exchange(calls_, ""); }

  // As "late 01:00-02:00 merged 04:00-04:00".
  std::string skips() { return std::exchange(skips_, ""); }

  void step(std::chrono::nanoseconds by) { sim.set_wall(sim.wall_now() + by); }

  Sim sim;
  std::optional<Job> job;

 private:
  void record(WallTime due) {
    calls_ += absl::FormatTime(calls_.empty() ? "%H:%M" : " %H:%M", absl::FromChrono(due), zone_);
    if (due != sim.wall_now()) calls_ += absl::FormatTime("@%H:%M", absl::FromChrono(sim.wall_now()), zone_);
  }

  void record(const cron::Skipped& skipped) {
    if (!skips_.empty()) skips_ += ' ';
    skips_ += skipped.reason == cron::SkipReason::too_late ? "late" : "merged";
    skips_ += absl::FormatTime(" %H:%M", absl::FromChrono(skipped.first), zone_);
    skips_ += absl::FormatTime("-%H:%M", absl::FromChrono(skipped.last), zone_);
  }

  absl::TimeZone zone_;
  std::string skips_;
  std::string calls_;
};

// Calendar and @every jobs run on different timers, so the promises are tested on both.
Schedule every_second() {
  std::string expression;
  SUBCASE("calendar") { expression = "* * * * * *"; }
  SUBCASE("@every") { expression = "@every 1s"; }
  return utc(expression);
}

// Both fire on the hour, if the job starts or was last due on one.
Schedule every_hour() {
  std::string expression;
  SUBCASE("calendar") { expression = "@hourly"; }
  SUBCASE("@every") { expression = "@every 1h"; }
  return utc(expression);
}

template <class F>
constexpr bool job_accepts = std::constructible_from<Job, Scheduler&, Schedule, F>;

static_assert(job_accepts<void (*)()> && job_accepts<int (*)(const WallTime&)> && job_accepts<void (&)()>);
static_assert(!job_accepts<void (*)(TimePoint)> && !job_accepts<void (*)(Tick)> && !job_accepts<int>);

}  // namespace

TEST_CASE("a job runs at its due times and not for the moment of its start") {
  Watched watched(utc("*/20 * * * *"), "2027-05-01 10:00");
  CHECK(watched.job->next_due() == at("2027-05-01 10:20"));
  watched.sim.advance(20min - 1ns);
  CHECK(watched.calls() == "");
  watched.sim.advance(40min + 1ns);
  CHECK(watched.calls() == "10:20 10:40 11:00");
}

TEST_CASE("jobs follow daylight saving") {
  const auto calls = [](const char* expression, const char* start, Duration span) {
    Watched watched(Schedule::parse(expression, "America/New_York"), start);
    watched.sim.advance(span);
    return watched.calls();
  };
  CHECK(calls("30 2 * * *", "2025-03-08 00:00-05", 72h) == "02:30 03:00 02:30");
  CHECK(calls("30 1 * * *", "2025-11-01 00:00-04", 72h) == "01:30 01:30 01:30");
  CHECK(calls("30 * * * *", "2025-03-09 00:00-05", 3h) == "00:30 01:30 03:30");
  CHECK(calls("30 * * * *", "2025-11-02 00:00-04", 4h) == "00:30 01:30 01:30 02:30");
  CHECK(calls("@every 24h", "2025-03-08 12:00-05", 48h) == "13:00 13:00");
}

TEST_CASE("missed firings merge into one call and the job goes on from the new time") {
  Watched watched(utc("@hourly"), "2027-05-01 10:30");
  SUBCASE("a suspend") { watched.sim.jump(5h); }
  SUBCASE("a step forward") { watched.step(5h); }
  CHECK(watched.calls() == "11:00@15:30");
  watched.sim.advance(1h);
  CHECK(watched.calls() == "16:00");
}

TEST_CASE("a century of missed seconds is one call") {
  Watched watched(utc("* * * * * *"), "2027-05-01 10:30", {.grace = 24h * 365 * 50});
  watched.sim.jump(24h * 365 * 100 + 1h);
  CHECK(watched.calls() == "11:30@11:30");
  CHECK(watched.sim.stats().fired == 1);
}

TEST_CASE("a step that passes no firing causes no call") {
  Watched watched(every_second(), "2027-05-01 10:30");
  watched.sim.advance(1s);
  CHECK(watched.calls() == "10:30");
  watched.step(0s);
  watched.step(999ms);
  watched.step(-999ms);
  CHECK(watched.calls() == "");
  watched.sim.advance(1s);
  CHECK(watched.calls() == "10:30");
}

TEST_CASE("a firing later than the grace period is skipped") {
  Watched watched(utc("@hourly"), "2027-05-01 10:30", {.grace = 10min});
  watched.sim.jump(40min);
  CHECK(watched.calls() == "11:00@11:10");
  watched.sim.jump(1h + 1ns);
  CHECK(watched.calls() == "");
  watched.sim.jump(2h + 55min);
  CHECK(watched.calls() == "15:00@15:05");
  watched.sim.advance(1h);
  CHECK(watched.calls() == "16:00");
}

TEST_CASE("a wildcard job follows a clock that is set back") {
  Watched watched(utc("*/30 * * * *"), "2027-05-01 09:50");
  watched.sim.advance(20min);
  watched.step(-1h);
  CHECK(watched.calls() == "10:00");
  watched.sim.advance(90min);
  CHECK(watched.calls() == "09:30 10:00 10:30");
}

TEST_CASE("no job runs again after a step back of under a minute") {
  for (const char* expression : {"@hourly", "*/30 * * * *", "0 11 * * *"}) {
    for (const std::chrono::nanoseconds step : {2ms, 59'999ms}) {
      CAPTURE(std::string(expression));
      Watched watched(utc(expression), "2027-05-01 10:45");
      watched.sim.advance(15min);
      watched.step(-step);
      watched.sim.advance(20min);
      CHECK(watched.calls() == "11:00");
    }
  }
}

TEST_CASE("a job of every second waits out a small step back and then keeps its pace") {
  Sim sim;
  std::vector<WallTime> calls;
  const Job job(sim, utc("* * * * * *"), [&](WallTime due) { calls.push_back(due); });
  const WallTime start = sim.wall_now();
  sim.advance(2s);
  sim.set_wall(sim.wall_now() - 30s);
  sim.advance(32s);
  CHECK(calls == std::vector<WallTime>{start + 1s, start + 2s, start + 3s, start + 4s});
}

TEST_CASE("a wildcard job follows a step back of a minute and still waits out a small one afterwards") {
  Watched watched(utc("*/30 * * * *"), "2027-05-01 10:45");
  watched.sim.advance(15min);
  SUBCASE("at once") { watched.step(-1min); }
  SUBCASE("in two steps") {
    watched.step(-30s);
    watched.step(-30s);
  }
  watched.sim.advance(1min);
  CHECK(watched.calls() == "11:00 11:00");
  watched.step(-1h - 1s);
  watched.sim.advance(1s);
  watched.step(-2ms);
  watched.sim.advance(1min);
  CHECK(watched.calls() == "10:00");
}

TEST_CASE("a job hears of firings that were too late and of those that merged") {
  Watched watched(utc("@hourly"), "2027-05-01 10:00", {.grace = 150min});
  watched.sim.advance(1h);
  watched.sim.jump(90min);
  CHECK(watched.calls() == "11:00 12:00@12:30");
  CHECK(watched.skips() == "");
  watched.sim.jump(6h);
  CHECK(watched.calls() == "16:00@18:30");
  CHECK(watched.skips() == "late 13:00-15:00 merged 17:00-18:00");
}

TEST_CASE("each missed firing is either called or reported") {
  Watched watched(every_hour(), "2027-05-01 10:00", {.grace = 150min, .last_due = at("2027-05-01 10:00")});
  watched.sim.jump(6h + 30min);
  CHECK(watched.calls() == "16:00@16:30");
  CHECK(watched.skips() == "late 11:00-13:00 merged 14:00-15:00");
  watched.sim.jump(90min);
  CHECK(watched.calls() == "18:00");
  CHECK(watched.skips() == "merged 17:00-17:00");
}

TEST_CASE("a job hears of a skip that no call follows") {
  Watched watched(every_hour(), "2027-05-01 10:00", {.grace = 10min});
  watched.sim.jump(2h + 11min);
  CHECK(watched.calls() == "");
  CHECK(watched.skips() == "late 11:00-12:00");
}

TEST_CASE("a skip handler may destroy its job") {
  Sim sim;
  std::unique_ptr<Job> job;
  int reports = 0;
  int calls = 0;
  const auto on_skip = [&](const cron::Skipped&) {
    job.reset();
    ++reports;
  };
  job = std::make_unique<Job>(
      sim, every_second(), [&] { ++calls; }, cron::JobOptions{.grace = 5s, .on_skip = on_skip});
  sim.jump(10s);
  CHECK(reports == 1);
  CHECK(calls == 0);
}

TEST_CASE("a skip handler that throws does not cost the run") {
  Sim sim;
  int calls = 0;
  const Job job(sim, every_second(), [&] { ++calls; },
                {.on_skip = [](const cron::Skipped&) { throw std::runtime_error("no log"); }});
  CHECK_THROWS_WITH(sim.jump(10s), "no log");
  CHECK(calls == 1);
}

TEST_CASE("what was missed while the process was down is made up once") {
  const Schedule schedule = every_hour();
  Watched first(schedule, "2027-05-01 13:20", {.last_due = at("2027-05-01 10:00")});
  CHECK(first.calls() == "");  // never from within the constructor
  first.sim.advance(0s);
  CHECK(first.calls() == "13:00@13:20");
  CHECK(first.skips() == "merged 11:00-12:00");

  Watched second(schedule, "2027-05-01 13:25", {.last_due = at("2027-05-01 13:00")});
  second.sim.advance(40min);
  CHECK(second.calls() == "14:00");
}

TEST_CASE("a run is made up only within its grace period") {
  Watched watched(every_hour(), "2027-05-01 11:20", {.grace = 10min, .last_due = at("2027-05-01 10:00")});
  watched.sim.advance(40min);
  CHECK(watched.calls() == "12:00");
  CHECK(watched.skips() == "late 11:00-11:00");
}

TEST_CASE("a stored due time is not run again on a clock that is behind") {
  Watched watched(every_hour(), "2027-05-01 07:01", {.last_due = at("2027-05-01 10:00")});
  watched.sim.advance(4h);
  CHECK(watched.calls() == "11:00");
}

TEST_CASE("a stored due time from a wrong clock does not hold a job up") {
  for (const WallTime wrong : {at("2027-05-01 13:00"), at("2090-01-01"), WallTime::max()}) {
    for (const char* expression : {"@hourly", "@every 1h"}) {
      Watched watched(utc(expression), "2027-05-01 10:00", {.last_due = wrong});
      watched.sim.advance(1h);
      CHECK(watched.calls() == "11:00");
    }
  }
}

TEST_CASE("a machine that boots in 1970 does not repeat the stored run once its clock is set") {
  Watched watched(utc("0 2 * * *"), "1970-01-01", {.last_due = at("2027-05-01 02:00")});
  watched.sim.set_wall(at("2027-05-01 09:00"));
  watched.sim.advance(24h);
  CHECK(watched.calls() == "02:00");
  CHECK(watched.skips() == "");
}

TEST_CASE("the earliest stored due time there can be is one call") {
  Sim sim;
  int calls = 0;
  const Job job(sim, every_second(), [&] { ++calls; }, {.last_due = WallTime::min()});
  sim.advance(0s);
  CHECK(calls == 1);
}

TEST_CASE("a fixed-time job waits out a step back of under three hours") {
  Watched watched(utc("0 8,10,12 * * *"), "2027-05-01 09:00");
  watched.sim.advance(90min);
  CHECK(watched.calls() == "10:00");
  watched.step(-3h + 1s);
  watched.sim.advance(5h);
  CHECK(watched.calls() == "12:00");
}

TEST_CASE("a fixed-time job follows a step back of three hours") {
  Watched watched(utc("0 8,10,12 * * *"), "2027-05-01 09:00");
  watched.sim.advance(90min);
  CHECK(watched.calls() == "10:00");
  SUBCASE("at once") { watched.step(-3h); }
  SUBCASE("in two steps") {
    watched.step(-2h);
    watched.step(-1h);
  }
  watched.sim.advance(3h);
  CHECK(watched.calls() == "08:00 10:00");

  // The next step is measured from the new time.
  watched.step(-1h);
  watched.sim.advance(3h);
  CHECK(watched.calls() == "12:00");
}

TEST_CASE("a fixed-time job does not repeat a firing when a step forward is undone") {
  Watched watched(utc("0 10 * * *"), "2027-05-01 09:00");
  watched.step(2h);
  watched.step(-2h);
  watched.sim.advance(12h);
  CHECK(watched.calls() == "10:00@11:00");
}

TEST_CASE("a job recovers from a clock that was wrong by years") {
  Watched watched(utc("0 10 * * *"), "2027-05-01 09:00");
  watched.sim.set_wall(at("2090-01-01 12:00"));
  watched.sim.set_wall(at("2027-05-01 09:05"));
  watched.sim.advance(1h);
  CHECK(watched.calls() == "10:00@12:00 10:00");
}

TEST_CASE("an @every job ignores the wall clock and keeps its phase") {
  Watched watched(utc("@every 25m"), "2027-05-01 10:01", {.grace = 10min});
  watched.sim.advance(30min);
  watched.step(5h);
  CHECK(watched.calls() == "10:26");
  CHECK(watched.job->next_due() == at("2027-05-01 15:51"));
  watched.sim.jump(50min);
  CHECK(watched.calls() == "16:16@16:21");
  watched.sim.jump(31min);
  watched.sim.advance(14min);
  CHECK(watched.calls() == "17:06");
}

TEST_CASE("a job with no firing to come holds nothing pending") {
  Watched impossible(utc("0 0 30 2 *"), "2027-05-01");
  CHECK(impossible.sim.pending() == 0);
  CHECK_FALSE(impossible.job->stop());

  Watched last(utc("@yearly"), "2261-05-01");
  last.sim.run();
  CHECK(last.calls() == "00:00");
  CHECK_FALSE(last.job->pending());
}

TEST_CASE("a stopped job stays stopped") {
  Watched watched(every_second(), "2027-05-01");
  CHECK(watched.job->stop());
  CHECK_FALSE(watched.job->stop());
  CHECK_FALSE(watched.job->pending());
  CHECK(watched.sim.pending() == 0);
  watched.step(-5h);
  watched.sim.advance(6h);
  CHECK(watched.calls() == "");
}

TEST_CASE("a job can stop itself") {
  Sim sim;
  int calls = 0;
  Job job(sim, every_second(), [&] {
    if (++calls == 2) CHECK(job.stop_and_wait());
  });
  sim.run();
  CHECK(calls == 2);
}

TEST_CASE("a job can destroy itself and its captures live until it returns") {
  Sim sim;
  std::unique_ptr<Job> job;
  int seen = 0;
  job = std::make_unique<Job>(sim, every_second(), [&, owned = std::make_unique<int>(7)] {
    job.reset();
    seen += *owned;
  });
  sim.run();
  CHECK(seen == 7);
}

TEST_CASE("a job that threw goes on") {
  Sim sim;
  int calls = 0;
  const Job job(sim, every_second(), [&] {
    if (++calls == 1) throw std::runtime_error("disk full");
  });
  CHECK_THROWS_WITH(sim.advance(1s), "disk full");
  sim.advance(2s);
  CHECK(calls == 3);
}

TEST_CASE("on a Runtime a job that throws ends the program unless there is an on_error") {
  const Schedule schedule = utc("@every 1ms");
  const auto fail = [] { throw std::runtime_error("disk full"); };
  CHECK(aborts([&] {
    Runtime runtime;
    const Job job(runtime, schedule, fail);
    std::this_thread::sleep_for(20s);
  }));

  std::atomic<int> errors = 0;
  Runtime runtime({.on_error = [&](const std::exception_ptr&) { ++errors; }});
  const Job job(runtime, schedule, fail);
  wait_for([&] { return errors >= 2; });
  CHECK(job.pending());
}

TEST_CASE("a job may outlive its scheduler") {
  auto sim = std::make_unique<Sim>();
  Job job(*sim, every_second(), [] {});
  sim.reset();
  CHECK_FALSE(job.pending());
  CHECK_FALSE(job.stop());
}

TEST_CASE("a job refuses an empty callback and a negative grace") {
  Sim sim;
  const Schedule schedule = every_second();
  CHECK_THROWS_WITH(Job(sim, schedule, std::function<void(WallTime)>()), "horolog: the callback is empty");
  CHECK_THROWS_AS(Job(sim, schedule, static_cast<void (*)()>(nullptr)), std::invalid_argument);
  CHECK_THROWS_AS(Job(sim, schedule, [] {}, {.grace = -1s}), std::invalid_argument);
  CHECK(sim.pending() == 0);
}

TEST_CASE("a stop from another thread always ends a busy job") {
  const Schedule schedule = every_second();
  Sim sim;
  const std::jthread driver([&](const std::stop_token& token) {
    while (!token.stop_requested()) sim.advance(1s);
  });
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> calls = 0;
    Job job(sim, schedule, [&] { ++calls; });
    wait_for([&] { return calls > 0; });
    CHECK(job.stop());
    const int when_stopped = calls;
    CHECK_FALSE(job.stop_and_wait());
    CHECK(calls <= when_stopped + 1);  // one may have been under way
    CHECK(sim.pending() == 0);
  }
}

TEST_CASE("destroying a job waits for its callback on another thread") {
  Sim sim;
  std::atomic<bool> entered = false;
  bool finished = false;
  std::optional<Job> job;
  job.emplace(sim, every_second(), [&] {
    entered = true;
    std::this_thread::sleep_for(20ms);
    finished = true;
  });
  const std::jthread driver([&] { sim.advance(1s); });
  wait_for([&] { return entered.load(); });
  job.reset();
  CHECK(finished);
}

TEST_CASE("waiting jobs cause no wake-up") {
  Sim sim;
  const Schedule noon = utc("0 12 * * *");
  int calls = 0;
  std::deque<Job> jobs;
  for (int i = 0; i < 1000; ++i) jobs.emplace_back(sim, noon, [&] { ++calls; });
  sim.advance(12h - 1ns);
  CHECK(sim.stats().wakeups == 0);
  sim.advance(1ns);
  CHECK(sim.stats().wakeups == 1);
  CHECK(calls == 1000);
}

TEST_CASE("a job notices a step back that comes while it is being constructed") {
#ifdef HOROLOG_TEST_CAN_REDIRECT
  // The step precedes the timer's start, so the kernel would not report it to that timer.
  struct AheadAtFirst final : WallClock {
    [[nodiscard]] Nanos now() const noexcept override { return WallClock::now() + lead.exchange(0); }

    mutable std::atomic<Nanos> lead{0};
  } clock;
  Driver driver(Driver::Kind::runtime);
  const Schedule schedule = utc("* * * * *");
  clock.lead = Duration(24h).nanos();
  const Job job(*driver, schedule, [] {});
  CHECK(clock.lead == 0);
  driver.run_until([&] { return job.next_due() <= driver->wall_now() + 1min; });
#else
  skip("it needs the backend for Linux, and a linker that redirects calls");
#endif
}

TEST_CASE("a missed run is made up on every driver") {
  Driver driver;
  for (const char* expression : {"@yearly", "@every 400d"}) {
    const WallTime stored = driver->wall_now() - 24h * 500;
    std::atomic<bool> made_up = false;
    const Job job(*driver, utc(expression), [&](WallTime due) { made_up = due > stored; },
                  {.last_due = stored});
    driver.run_until([&] { return made_up.load(); });
    CHECK(job.next_due() > driver->wall_now());
  }
}

TEST_CASE("a step of the clock does no work for the jobs that it does not concern") {
  Sim sim;
  const Job each_minute(sim, utc("* * * * *"), [] {});
  const Job nightly(sim, utc("30 2 * * *"), [] {});
  sim.set_wall(sim.wall_now() - 1ms);
  sim.set_wall(sim.wall_now() + 2ms);
  CHECK(sim.stats().fired == 0);

  sim.advance(30min);
  const auto fired = sim.stats().fired;
  sim.set_wall(sim.wall_now() - 5min);
  CHECK(sim.stats().fired == fired + 1);
}

TEST_CASE("jobs run on every driver") {
  Driver driver;
  std::atomic<int> on_time = 0;
  std::optional<Job> calendar;
  std::optional<Job> periodic;
  const auto run_once = [&](std::optional<Job>& job, const char* expression) {
    job.emplace(*driver, utc(expression), [&, start = driver->wall_now()](WallTime due) {
      on_time += due > start && due <= driver->wall_now() ? 1 : 0;
      job->stop();
    });
  };
  driver.inside([&] {
    run_once(calendar, "* * * * * *");
    run_once(periodic, "@every 5ms");
  });
  driver.run();
  CHECK(on_time == 2);
}

TEST_CASE("firings that wait for an executor follow the rules for a stall") {
  for (const char* expression : {"0 * * * *", "@every 1h"}) {
    CAPTURE(expression);
    const bool is_period = expression[0] == '@';
    ManualExecutor executor;
    Watched hourly(utc(expression), "2026-01-01 00:00", {.grace = 150min, .executor = executor.get()});
    hourly.sim.advance(1h);
    CHECK(hourly.calls().empty());
    executor.run_all();
    CHECK(hourly.calls() == "01:00");

    hourly.sim.advance(4h);
    CHECK(executor.queue.size() == 1);
    executor.run_all();
    CHECK(hourly.calls() == (is_period ? "05:00" : "03:00@05:00"));
    CHECK(hourly.skips() ==
          (is_period ? "late 02:00-02:00 merged 03:00-04:00" : "late 02:00-02:00 merged 04:00-05:00"));

    hourly.sim.advance(1h);
    executor.queue.clear();  // as a pool does that is being restarted
    hourly.sim.advance(1h);
    CHECK(executor.queue.size() == 1);
    SUBCASE("stopped") { CHECK(hourly.job->stop()); }
    SUBCASE("destroyed") { hourly.job.reset(); }
    executor.run_all();
    CHECK(hourly.calls().empty());
  }
}

TEST_CASE("a firing that waits for an executor survives a step back of the clock") {
  ManualExecutor executor;
  Watched daily(utc("0 3 * * *"), "2026-01-01 00:00", {.executor = executor.get()});
  daily.sim.advance(3h);
  daily.step(-2min);
  executor.run_all();
  CHECK(daily.calls() == "03:00@02:58");
  daily.sim.advance(24h + 2min);
  executor.run_all();
  CHECK(daily.calls() == "03:00");
  CHECK(daily.skips().empty());
}

TEST_CASE("a slow job on a pool never overlaps itself and may destroy its job") {
  Runtime runtime;
  Pool pool(3);
  std::atomic<bool> is_made = false;
  std::atomic<bool> is_gone = false;
  int unguarded_runs = 0;
  std::unique_ptr<Job> job;
  const auto slow = [&] {
    const int before = unguarded_runs;
    std::this_thread::sleep_for(5ms);
    unguarded_runs = before + 1;
    if (unguarded_runs < 5 || !is_made) return;
    job.reset();
    is_gone = true;
  };
  job = std::make_unique<Job>(runtime, utc("@every 1ms"), slow, cron::JobOptions{.executor = pool.get()});
  is_made = true;
  wait_for([&] { return is_gone.load(); });
  CHECK(runtime.pending() == 0);
}
