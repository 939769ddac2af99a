// Schedules: restarts, replicas, overlaps and rolling deploys.

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include "durable/job/occurrences.hpp"
#include "durable/rig.hpp"
#include "support/process.hpp"

namespace horolog::test {
namespace {

using durable::Overlap;
using durable::Skipped;
using durable::SkipReason;

cron::Schedule in_utc(const char* expression) { return cron::Schedule::parse(expression, "UTC"); }
cron::Schedule every_ten_seconds() { return in_utc("*/10 * * * * *"); }

TEST_SUITE_BEGIN("schedules");

ON_BOTH_STORES("three replicas run each occurrence once, from one row") {
  Jobs first = rig.jobs();
  Jobs second = rig.jobs();
  Jobs third = rig.jobs();
  rig.advance(5s);
  for (Jobs* const jobs : {&first, &second, &third}) {
    CHECK(jobs->cron("s", every_ten_seconds(), rig.noting_and_taking(1s)));
    jobs->start();
  }
  rig.advance(30s);
  CHECK(rig.drain(first, 1s));
  CHECK(rig.drain(second, 1s));
  rig.advance(20s);
  CHECK(rig.take_log() == "s@10 s@20 s@30 s@40 s@50");
  REQUIRE(first.list().size() == 1);
  const durable::JobInfo job = first.list().at(0);
  CHECK((job.handled && job.key.empty() && job.expression == "*/10 * * * * *" && job.zone == "UTC"));
  CHECK(job.next == rig.at(60s));
}

ON_BOTH_STORES("the row moves on in the transaction that claims the run") {
  Jobs jobs = rig.jobs();
  jobs.cron("s", every_ten_seconds(), rig.noting_and_taking(5s));
  jobs.start();
  rig.advance(10s);
  const durable::JobInfo job = jobs.list().at(0);
  CHECK(job.state == State::running);
  CHECK(job.due == rig.at(10s));
  CHECK(job.next == rig.at(20s));
}

ON_BOTH_STORES("runs that were missed become one, with their count and the latest due time") {
  rig.jobs().cron("s", every_ten_seconds(), rig.noting());
  rig.jump(1005s);
  Jobs jobs = rig.jobs();
  std::vector<WallTime> dues;
  jobs.cron("s", in_utc("  */10\t* * *  * *\r\n"), [&](Run& run) {  // which is no edit
    rig.note(run);
    dues.push_back(run.due());
  });
  jobs.start();
  rig.advance(5s);
  CHECK(rig.take_log() == "s@1005+99 s@1010");
  CHECK(dues.at(0) == rig.at(1000s));
  CHECK(jobs.history().at(1).missed == 99);
}

ON_BOTH_STORES("@every keeps its phase across a restart") {
  rig.advance(1300ms);
  rig.jobs().cron("s", in_utc("@every 7s"), rig.noting());
  rig.jump(24s);
  Jobs jobs = rig.jobs();
  jobs.cron("s", cron::Schedule::parse("@EVERY 7s", "UTC"), rig.noting());
  jobs.start();
  rig.advance(12s);
  CHECK(rig.take_log() == "s@25.3+2 s@29.3 s@36.3");
}

ON_BOTH_STORES("an edited schedule starts from now") {
  rig.jobs().cron("expression", every_ten_seconds(), rig.noting());
  rig.jobs().cron("zone", in_utc("0 * * * * *"), rig.noting());
  rig.jump(105s);
  Jobs jobs = rig.jobs();
  jobs.cron("expression", in_utc("50 * * * * *"), rig.noting());
  jobs.cron("zone", cron::Schedule::parse("0 * * * * *", "Europe/Rome"), rig.noting());
  jobs.start();
  rig.advance(20s);
  CHECK(rig.take_log() == "expression@110 zone@120");
}

ON_BOTH_STORES("replacing and forgetting a schedule disturb no run") {
  Jobs jobs = rig.jobs();
  jobs.start();
  jobs.cron("s", every_ten_seconds(), rig.noting_and_taking(4s));
  rig.advance(11s);
  jobs.cron("s", in_utc("*/13 * * * * *"), rig.noting_and_taking(1s));
  rig.advance(15500ms);
  CHECK(jobs.forget("s"));
  rig.advance(30s);
  CHECK(rig.take_log() == "s@10 s@14 s@26");
  CHECK(outcomes(jobs) == "done done done");
  CHECK(!jobs.list().at(0).handled);
}

ON_BOTH_STORES("an older revision does not overwrite a newer one, and follows its times and zone") {
  Jobs newer = rig.jobs();
  Jobs older = rig.jobs();
  CHECK(older.cron("s", every_ten_seconds(), rig.noting(), {.revision = 1}));
  CHECK(
      newer.cron("s", cron::Schedule::parse("7 30 5 * * *", "Asia/Kolkata"), rig.noting(), {.revision = 2}));
  CHECK(!older.cron("s", every_ten_seconds(), rig.noting(), {.revision = 1}));
  older.start();
  rig.advance(30s);
  CHECK(rig.take_log() == "s@7");
  CHECK(older.list().at(0).next == rig.at(24h + 7s));
  CHECK(older.list().at(0).revision == 2);
}

ON_BOTH_STORES("the local zone is stored by name, so a replica in another zone keeps to it") {
  const auto define_in = [&](const char* zone, const char* name) {
    ::setenv("TZ", zone, 1);
    rig.jobs().cron(name, cron::Schedule::parse("7 30 5 * * *"), rig.noting(), {.revision = 1});
    ::unsetenv("TZ");
  };
  define_in(":Asia/Kolkata", "a");
  define_in("/usr/share/zoneinfo/Asia/Kolkata", "b");
  define_in("IST-5:30", "c");
  Jobs jobs = rig.jobs();
  for (const char* name : {"a", "b", "c"})
    jobs.cron(name, cron::Schedule::parse("7 30 5 * * *"), rig.noting());
  jobs.start();
  rig.advance(10s);
  CHECK(outcomes(jobs) == "done done done");
  CHECK(jobs.list().at(0).zone == "Asia/Kolkata");
  CHECK(jobs.list().at(1).zone == "Asia/Kolkata");
  for (const durable::JobInfo& job : jobs.list()) CHECK(job.next == rig.at(24h + 7s));
}

ON_BOTH_STORES("a local zone whose name says something else is refused") {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "zoneinfo");
  Jobs jobs = rig.jobs();
  for (const char* file : {"zoneinfo/UTC", "copy"}) {
    std::filesystem::copy_file(std::filesystem::canonical("/usr/share/zoneinfo/Europe/London"),
                               folder / file);
    ::setenv("TZ", (folder / file).c_str(), 1);
    CHECK_THROWS_WITH_AS(jobs.cron("s", cron::Schedule::parse("@daily"), rig.noting()),
                         doctest::Contains("has no name"), std::invalid_argument);
    ::unsetenv("TZ");
  }
  CHECK(jobs.list().empty());
}

ON_BOTH_STORES("a schedule that this replica cannot read is reported, and holds up nothing") {
  std::vector<std::string> errors;
  Jobs jobs = rig.jobs({.on_error = [&](const durable::Error& error) { errors.emplace_back(error.what()); }});
  jobs.handle("k", rig.noting());
  jobs.cron("s", every_ten_seconds(), rig.noting());
  rig.sql("update horolog.jobs set zone = 'Mars/Olympus'");
  jobs.after("k", "a", 15s);
  jobs.start();
  rig.advance(30s);
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].find("Mars/Olympus") != std::string::npos);
  rig.sql("update horolog.jobs set zone = 'UTC'");
  jobs.handle("other", rig.noting());  // which makes it read the store
  rig.advance(45s);
  CHECK(rig.take_log() == "a@15 s@30+2 s@40 s@50 s@60 s@70");
}

ON_BOTH_STORES("a schedule never overlaps itself: what falls in a run becomes one, right afterwards") {
  Jobs first = rig.jobs();
  Jobs second = rig.jobs();
  for (Jobs* const jobs : {&first, &second}) {
    jobs->cron("s", every_ten_seconds(), rig.noting_and_taking(25s));
    jobs->start();
  }
  rig.advance(65s);
  CHECK(rig.take_log() == "s@10 s@35+1 s@60+2");
}

ON_BOTH_STORES("with Overlap::skip those occurrences are skipped, and each is reported once at its time") {
  std::vector<WallTime> skips;
  const durable::JobsOptions options{.on_skip = [&](const Skipped& skipped) {
    CHECK((skipped.name == "s" && skipped.reason == SkipReason::still_running && skipped.count == 1));
    CHECK(skipped.last == rig.sim.wall_now());
    skips.push_back(skipped.first);
  }};
  Jobs first = rig.jobs(options);
  Jobs second = rig.jobs(options);
  for (Jobs* const jobs : {&first, &second}) {
    jobs->cron("s", every_ten_seconds(), rig.noting_and_taking(25s), {.overlap = Overlap::skip});
    jobs->start();
  }
  rig.advance(45s);
  CHECK(rig.take_log() == "s@10 s@40");
  CHECK(skips == std::vector{rig.at(20s), rig.at(30s)});
  CHECK(outcomes(first) == "skipped skipped done");
  for (Jobs* const jobs : {&first, &second}) rig.drain(*jobs, 0s);
}

ON_BOTH_STORES("with Overlap::skip a wait for a retry counts as the run, and down time is still made up") {
  std::int64_t skipped_in_all = 0;
  Jobs jobs = rig.jobs({.on_skip = [&](const Skipped& skipped) { skipped_in_all += skipped.count; }});
  jobs.cron("s", every_ten_seconds(),
            [&](Run& run) {
              rig.note(run);
              if (run.due() == rig.at(10s) && run.attempt() == 1) run.retry_after(25s);
            },
            {.overlap = Overlap::skip});
  jobs.start();
  rig.advance(45s);
  rig.drain(jobs, 1s);
  rig.jump(30s);
  jobs.start();
  rig.advance(0s);
  CHECK(rig.take_log() == "s@10 s@35#2 s@40 s@75+2");
  CHECK(skipped_in_all == 2);
}

ON_BOTH_STORES(
    "a run that is claimed as a drain begins is put back, and merges with what is missed afterwards") {
  Jobs jobs = rig.jobs({.on_error = [](const durable::Error&) {}});
  jobs.cron("s", every_ten_seconds(), rig.noting(), {.overlap = Overlap::skip});
  rig.jump(25s);
  rig.refuse("update", "jobs", "new.due is not null");  // the claim succeeds, and the run cannot begin
  jobs.start();
  rig.advance(0s);
  CHECK(jobs.list().at(0).state == State::running);
  const Thread draining(rig.sim, [&] { CHECK(jobs.drain(5s)); });
  rig.advance(0s);
  rig.allow("jobs");
  rig.advance(5s);
  rig.jump(25s);
  jobs.start();
  rig.advance(1s);
  CHECK(rig.take_log() == "s@55+4");
  CHECK(outcomes(jobs, {.kind = "s"}) == "done");
  CHECK(jobs.history().at(0).due == rig.at(50s));
}

ON_BOTH_STORES(
    "a schedule whose worker died between the claim and the run loses neither the run nor an attempt") {
  Jobs jobs = rig.jobs();
  jobs.cron("s", in_utc("1 0 * * * *"), rig.noting(), {.at_most_once = true});
  rig.jump(1s);
  rig.claim_and_die("s", true);
  jobs.start();
  rig.advance(40s);
  CHECK(rig.take_log() == "s@31");
  CHECK(outcomes(jobs) == "done");
}

ON_BOTH_STORES("a backoff never silences a schedule for longer than until its next occurrence") {
  Jobs jobs = rig.jobs({.on_failure = [](const durable::Record&) {}});
  WallTime last = rig.at(1min);
  jobs.cron("s", in_utc("* * * * *"), [&](Run&) {
    CHECK(rig.sim.wall_now() - std::exchange(last, rig.sim.wall_now()) <= 1min);
    if (last < rig.at(20min + 1s)) throw std::runtime_error("down");
  });
  jobs.start();
  rig.advance(21min);
  CHECK(jobs.history().at(0).outcome == Outcome::done);
}

ON_BOTH_STORES("occurrences past the grace period are skipped and reported") {
  std::vector<Skipped> skips;
  Jobs jobs = rig.jobs({.on_skip = [&](const Skipped& skipped) { skips.push_back(skipped); }});
  jobs.cron("some", every_ten_seconds(), rig.noting(), {.grace = 15s});
  jobs.cron("all", in_utc("1 * * * * *"), rig.noting(), {.grace = 15s});
  rig.jump(55s);
  jobs.start();
  rig.advance(6s);
  CHECK(rig.take_log() == "some@55+1 some@60 all@61");
  REQUIRE(skips.size() == 2);
  CHECK((skips[0].name == "all" && skips[0].count == 1));
  CHECK((skips[1].reason == SkipReason::too_late && skips[1].first == rig.at(10s) &&
         skips[1].last == rig.at(30s)));
  CHECK(jobs.history({.kind = "some"}).back().missed == 3);
}

ON_BOTH_STORES("jitter delays each run by the same share, which differs between names") {
  Jobs jobs = rig.jobs();
  std::map<std::string, std::set<WallTime::duration>> delays;
  for (const char* name : {"a", "b"}) {
    jobs.cron(name, every_ten_seconds(),
              [&](Run& run) { delays[std::string(run.kind())].insert(rig.sim.wall_now() - run.due()); },
              {.grace = 1ms, .jitter = 8s});
  }
  jobs.start();
  rig.advance(39s);
  CHECK(jobs.history().size() == 6);
  REQUIRE((delays["a"].size() == 1 && delays["b"].size() == 1));
  CHECK(delays["a"] != delays["b"]);
  for (const auto& [name, delay] : delays) CHECK((*delay.begin() > 0s && *delay.begin() < 8s));
}

ON_BOTH_STORES("a failed run keeps its error and can be retried, and the schedule goes on") {
  Jobs jobs = rig.jobs();
  std::vector<WallTime> dues;
  jobs.cron("s", every_ten_seconds(),
            [&](Run& run) {
              dues.push_back(run.due());
              (dues.size() <= 4 ? rig.noting_and_throwing() : rig.noting())(run);
            },
            {.backoff = {.first = 1s, .jitter = 0, .attempts = 2}});
  CHECK(!jobs.retry("s"));
  jobs.start();
  rig.advance(25s);
  CHECK(jobs.list().at(0).error == "out of paper");
  CHECK(jobs.retry("s"));
  rig.advance(6s);
  CHECK(rig.take_log() == "s@10 s@11#2 s@20 s@21#2 s@25 s@30");
  CHECK(dues.at(4) == rig.at(20s));
  CHECK(jobs.list().at(0).error == "");
}

ON_BOTH_STORES("a dead worker's run is repeated unless it is at most once, and the schedule goes on") {
  Jobs jobs = rig.jobs({.threads = 1});
  jobs.cron("again", in_utc("0 * * * * *"), rig.noting());
  jobs.cron("once", in_utc("1 * * * * *"), rig.noting(), {.at_most_once = true});
  for (const char* name : {"again", "once"}) {
    jobs.run_now(name);
    rig.claim_and_die(name, true);
  }
  jobs.start();
  rig.advance(65s);
  CHECK(rig.take_log() == "again@30#2 once@30 again@60 once@61");
  CHECK(outcomes(jobs, {.kind = "once"}) == "lost done done");
}

ON_BOTH_STORES("a schedule that is always due and a backlog of timers take turns") {
  Jobs jobs = rig.jobs({.threads = 1});
  jobs.cron("s", in_utc("@every 1s"), rig.noting_and_taking(2s));
  jobs.handle("k", rig.noting_and_taking(2s));
  jobs.after("k", "a", 1500ms);
  jobs.after("k", "b", 2500ms);
  jobs.start();
  rig.advance(10s);
  CHECK(rig.take_log() == "s@1 a@3 s@5+3 b@7 s@9+3");
}

ON_BOTH_STORES("a schedule that a wrong clock has put years ahead starts from now when it is next defined") {
  Jobs jobs = rig.jobs();
  rig.set_wall(rig.at(20'000h));
  jobs.cron("s", every_ten_seconds(), rig.noting());
  rig.set_wall(rig.at(20'000h - 1h));
  jobs.cron("s", every_ten_seconds(), rig.noting());
  CHECK(jobs.list().at(0).next == rig.at(20'000h + 10s));  // a small step is waited out
  rig.set_wall(rig.at(0s));
  jobs.cron("s", every_ten_seconds(), rig.noting());
  CHECK(jobs.list().at(0).next == rig.at(10s));
}

ON_BOTH_STORES("a schedule that has ended stays, with no next time") {
  Jobs jobs = rig.jobs();
  jobs.cron("s", in_utc("5 0 0 1 1 ? 2000"), rig.noting());
  jobs.start();
  rig.advance(10s);
  CHECK(!jobs.list().at(0).next);
  CHECK(jobs.run_now("s"));
  rig.advance(10s);
  CHECK(rig.take_log() == "s@5 s@10");
}

TEST_CASE("years of missed occurrences end at the right one, though the count stops") {
  constexpr durable::detail::Micros second = 1'000'000;
  constexpr durable::detail::Micros limit = 1'000'000'003 * second;
  const auto calendar = durable::detail::occurrences(every_ten_seconds(), 0, limit);
  CHECK(calendar.count == 100'000);
  CHECK(calendar.last == 1'000'000'000 * second);
  CHECK(calendar.next == 1'000'000'010 * second);
  const auto periodic = durable::detail::occurrences(in_utc("@every 10s"), second, limit);
  CHECK(periodic.count == 100'000'001);
  CHECK(periodic.next == 1'000'000'011 * second);
}

TEST_CASE(
    "counting by whole hours and minutes gives what counting one by one gives, also across daylight saving") {
  namespace inner = durable::detail;
  constexpr std::array expressions{"* * * * * *",    "*/7 * * * * *",       "5,50 10-20 * * * *",
                                   "0 30 2 * * *",   "*/20 */15 1-3 * * *", "0-9 0,59 0-4,23 * * *",
                                   "30 * 2 * * SUN", "*/30 15,45 2 * * *",  "0 * * * * *"};
  constexpr std::array zones{"UTC", "Europe/Rome", "Asia/Kathmandu", "Australia/Lord_Howe",
                             "America/St_Johns"};
  const std::array changes{2026y / 3 / 8,  2026y / 3 / 29,  2026y / 4 / 4,
                           2026y / 10 / 3, 2026y / 10 / 25, 2026y / 11 / 1};
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    const auto schedule = cron::Schedule::parse(expressions.at(random() % expressions.size()),
                                                zones.at(random() % zones.size()));
    const Micros from = inner::micros_of(std::chrono::sys_days(changes.at(random() % changes.size())) -
                                         std::chrono::seconds(random() % 20'000));
    const Micros first = *inner::occurrence_after(schedule, from);
    const Micros limit = first + static_cast<Micros>(random() % 90'000) * 1'000'000;
    inner::Occurrences naive{first, first, 1, inner::occurrence_after(schedule, first)};
    for (; *naive.next <= limit; naive.next = inner::occurrence_after(schedule, naive.last)) {
      naive.last = *naive.next;
      ++naive.count;
    }
    const inner::Occurrences counted = inner::occurrences(schedule, first, limit);
    CAPTURE(round);
    CHECK((counted.count == naive.count && counted.last == naive.last && counted.next == naive.next));
  }
}

// Stepping through these occurrences one at a time would take minutes.
TEST_CASE("thousands of schedules that are two days behind each make up one run") {
  const int schedules = under_sanitizer() ? 50 : 3000;
  Sim sim({.patience = 10min});
  int runs = 0;
  Jobs jobs(sim, Store(":memory:"));
  jobs.handle("k", [&](Run& run) { runs += run.missed() == 99'999 ? 1 : 0; });
  const cron::Schedule each_second = cron::Schedule::parse("* * * * * *", "UTC");
  for (int key = 0; key < schedules; ++key) jobs.repeat("k", std::to_string(key), each_second);
  sim.jump(48h);
  jobs.start();
  sim.advance(0s);
  CHECK(runs == schedules);
}

TEST_SUITE_END();

}  // namespace
}  // namespace horolog::test
