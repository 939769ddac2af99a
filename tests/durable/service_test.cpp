// What a service needs beyond plain timers: a handler's say, set and repeat, batches, and limits for a kind.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "durable/rig.hpp"

namespace horolog::test {
namespace {

using durable::NewTimer;
using durable::Record;

durable::JobsOptions quietly(std::size_t threads = 4) {
  return {.threads = threads, .on_failure = [](const Record&) {}};
}

std::vector<NewTimer> timers_due(WallTime due, int count) {
  std::vector<NewTimer> timers;
  timers.reserve(static_cast<std::size_t>(count));
  for (int key = 0; key < count; ++key) timers.push_back({std::to_string(key), due + key * 1us});
  return timers;
}

TEST_SUITE_BEGIN("service");

ON_BOTH_STORES("retry_after uses an attempt and snooze uses none, and the due time stays") {
  std::string finished;
  Jobs jobs = rig.jobs({.on_failure = [](const Record&) {},
                        .on_finish = [&](const Record& record) { finished += record.error + ';'; }});
  int calls = 0;
  jobs.handle("k",
              [&](Run& run) {
                rig.note(run);
                CHECK(run.due() == rig.at(1s));
                ++calls == 1 ? run.snooze(2s) : run.retry_after(calls == 2 ? 4s : -1s, "429");
              },
              {.attempts = 3});
  jobs.after("k", "a", 1s, "cargo");
  jobs.start();
  rig.advance(1min);
  CHECK(rig.take_log() == "a@1 a@3 a@7#2 a@7#3");
  CHECK(outcomes(jobs) == "failed failed failed");
  CHECK(finished == "429;429;429;");
  CHECK(jobs.list().at(0).state == State::failed);
}

ON_BOTH_STORES("set and repeat replace a key's failed timers, which after leaves") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", [](Run& run) { run.fail("410"); });
  jobs.start();
  for (int round = 0; round < 2; ++round) {
    for (const char* key : {"after", "repeat", "set"}) jobs.after("k", key, 0s);
    rig.advance(1s);
  }
  CHECK(jobs.list({.state = State::failed}).size() == 6);
  jobs.after("k", "after", 1h);
  jobs.after("k", "repeat", 1h);
  CHECK_FALSE(jobs.repeat("k", "repeat", each_ten_seconds()));
  CHECK(jobs.set("k", "set", 1h));
  const std::vector<durable::JobInfo> failed = jobs.list({.state = State::failed});
  CHECK((failed.size() == 2 && failed.front().key == "after" && failed.back().key == "after"));

  rig.advance(10s);
  CHECK(jobs.kinds().at(0).failed_schedules == 1);
  CHECK(jobs.retry_all({.kind = "k", .state = State::failed}) == 1);
}

ON_BOTH_STORES("a job that is paused during its run counts as running") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", [&](Run& run) { sleep_for(rig.sim, 10s, run.token()); });
  jobs.after("k", "a", 0s);
  jobs.start();
  rig.advance(1s);
  CHECK(jobs.pause("k", "a"));
  const durable::KindInfo kind = jobs.kinds().at(0);
  CHECK((kind.running == 1 && kind.paused == 0 && kind.waiting == 0));
  rig.advance(10s);
}

ON_BOTH_STORES("fail keeps the timer with its payload, and a throw overrides only snooze and done") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k",
              [&](Run& run) {
                run.key() == "fail" ? run.fail("410") : run.key() == "done" ? run.done() : run.snooze(1h);
                throw std::runtime_error("thrown");
              },
              {.backoff = {.first = 10s, .jitter = 0}});
  for (const char* key : {"done", "fail", "snooze"}) jobs.after("k", key, 0s, "cargo");
  jobs.start();
  rig.advance(1s);
  const std::vector<durable::JobInfo> listed = jobs.list();
  CHECK((listed.at(0).next == rig.at(10s) && listed.at(0).error == "thrown"));
  CHECK((listed.at(1).state == State::failed && listed.at(1).error == "410" && listed.at(1).attempts == 1));
  CHECK(listed.at(2).next == rig.at(10s));
  CHECK(jobs.payload("k", "fail") == "cargo");
  CHECK(jobs.payload("k", "absent") == std::nullopt);
}

ON_BOTH_STORES("done counts although the token has stopped") {
  Jobs jobs = rig.jobs();
  jobs.handle("k",
              [&](Run& run) {
                rig.noting_and_taking(1h)(run);
                run.done();
              },
              {.timeout = 5s});
  jobs.after("k", "a", 0s);
  jobs.start();
  rig.advance(1min);
  CHECK(outcomes(jobs) == "done");
}

ON_BOTH_STORES("KindOptions::attempts keeps the default backoff") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", rig.noting_and_throwing(), {.attempts = 2});
  jobs.after("k", "a", 0s);
  jobs.start();
  rig.advance(499ms);
  CHECK(jobs.list().at(0).attempts == 1);
  rig.advance(1min);
  CHECK(outcomes(jobs) == "failed failed");
  CHECK_THROWS_WITH(jobs.handle("k", rig.noting(), {.attempts = 0}), doctest::Contains("attempts"));
  CHECK_THROWS_WITH(jobs.handle("k", rig.noting(), {.threads = 0}), doctest::Contains("threads"));
}

ON_BOTH_STORES("set keeps the latest time and payload, resets a backoff, and follows a run") {
  std::string payloads;
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k",
              [&](Run& run) {
                payloads += run.payload();
                (run.payload() == "2" ? rig.noting_and_throwing() : rig.noting_and_taking(5s))(run);
              },
              {.backoff = {.first = 30s, .jitter = 0}});
  jobs.start();
  CHECK(jobs.set("k", "a", 2s, "1"));
  rig.advance(1s);
  CHECK(!jobs.set("k", "a", 2s, "2"));
  rig.advance(3s);
  CHECK(!rig.within(jobs).set_at("k", "a", rig.at(5s), "3"));
  rig.advance(2s);
  CHECK(jobs.set("k", "a", 1s, "4"));
  CHECK(!jobs.set("k", "a", 6s, "5"));
  rig.advance(1min);
  CHECK(rig.take_log() == "a@3 a@5 a@12");
  CHECK(payloads == "235");
}

ON_BOTH_STORES("a key holds a timer or a schedule, and repeat keeps the place of an unchanged one") {
  std::string payloads;
  Jobs jobs = rig.jobs();
  jobs.handle("k", [&](Run& run) {
    rig.note(run);
    payloads += run.payload();
  });
  jobs.cron("s", cron::Schedule::parse("@daily", "UTC"), rig.noting());
  jobs.after("k", "a", 1s);
  CHECK(!jobs.repeat("k", "a", each_ten_seconds(), "x"));
  CHECK(rig.within(jobs).repeat("k", "rome", cron::Schedule::parse("7 0 1 * * *", "Europe/Rome"), "r"));
  CHECK(!jobs.after("k", "a", 1s));
  CHECK(!jobs.reschedule("k", "a", rig.at(1s)));
  CHECK(jobs.list({.key = ""}).size() == 1);
  rig.jump(25s);
  CHECK(!jobs.repeat("k", "a", each_ten_seconds(), "y"));
  jobs.start();
  rig.advance(6s);
  CHECK(!jobs.set("k", "a", 1s, "z"));
  rig.advance(1min);
  CHECK(rig.take_log() == "rome@25 a@25+1 a@30 a@32");
  CHECK(payloads == "ryyz");
  CHECK(jobs.list({.kind = "k"}).at(0).zone == "Europe/Rome");
}

// The run begins at 10 s, takes 3 s, and its retry or snooze ends at 15 s.
ON_BOTH_STORES(
    "cancel ends a keyed schedule at any moment, whatever its run does and whatever came just before") {
  Jobs jobs = rig.jobs(quietly(100));
  std::set<std::string, std::less<>> cancelled;
  int runs = 0;
  jobs.handle("k",
              [&](Run& run) {
                CHECK(!cancelled.contains(run.key()));
                ++runs;
                sleep_for(rig.sim, 3s);
                if (run.payload() == "throws") throw std::runtime_error("again");
                if (run.payload() == "snoozes") run.snooze(2s);
                if (run.payload() == "fails") run.fail();
              },
              {.backoff = {.first = 2s, .jitter = 0}});
  const auto for_each_case = [](int moment, const auto& action) {
    for (const std::string does : {"returns", "throws", "snoozes", "fails"}) {
      for (const std::string before : {"nothing", "repeat", "set", "pause"})
        action(std::to_string(moment).append(does).append(before), does, before);
    }
  };
  constexpr std::array moments{5, 11, 14, 16};
  for (const int moment : moments) {
    for_each_case(moment, [&](const auto& key, const auto& does, const auto&) {
      jobs.repeat("k", key, each_ten_seconds(), does);
    });
  }
  jobs.start();
  for (const int moment : moments) {
    rig.advance(rig.at(1s * moment) - rig.sim.wall_now());
    for_each_case(moment, [&](const auto& key, const auto& does, const auto& before) {
      if (before == "repeat") jobs.repeat("k", key, cron::Schedule::parse("@every 1s"), does);
      if (before == "set") jobs.set("k", key, 1s, does);
      if (before == "pause") jobs.pause("k", key);
      CHECK(jobs.cancel("k", key));
      cancelled.insert(key);
    });
  }
  rig.advance(1min);
  CHECK(runs == 3 * 16 + 8);
  CHECK(jobs.list().empty());
}

ON_BOTH_STORES("add_all counts the new timers, and is all or nothing") {
  Jobs jobs = rig.jobs();
  jobs.after("k", "0", 0s);
  rig.claim_and_die("k");
  jobs.after("k", "1", 1h, "kept");
  std::vector<NewTimer> timers = timers_due(rig.at(1min), 6000);
  timers.push_back({"2", rig.at(1s), "a second one"});
  timers[3000].payload.assign(durable::max_payload_size + 1, 'x');
  CHECK_THROWS_WITH_AS(jobs.add_all("k", timers),
                       doctest::Contains("the limit is 262144, in the timer at index 3000"),
                       std::invalid_argument);
  timers[3000].payload.clear();

  rig.refuse("insert", "jobs",
             "new.key = '999'");  // the last in the order of keys, and so in the second part
  CHECK_THROWS_AS(jobs.add_all("k", timers), durable::Error);
  CHECK_THROWS_AS(rig.within(jobs).add_all("k", timers), durable::Error);
  rig.allow("jobs");
  rig.sql("begin");
  CHECK(rig.within(jobs).add_all("k", timers) == 5999);
  rig.sql("rollback");
  CHECK(jobs.list().size() == 2);

  CHECK(jobs.add_all("k", timers) == 5999);
  CHECK(jobs.add_all("k", {}) == 0);
  CHECK(jobs.kinds().at(0).waiting == 5999);
  CHECK(jobs.payload("k", "1") == "kept");
  CHECK(jobs.payload("k", "2") == "");
  CHECK(jobs.list({.key = "0"}).at(0).next == rig.at(1min));
}

ON_BOTH_STORES("after complete only the commit ends the run, and it writes the record") {
  std::string finished;
  Jobs jobs = rig.jobs({.on_error = [](const durable::Error& error) { FAIL_CHECK(error.what()); },
                        .on_failure = [](const Record&) {},
                        .on_finish =
                            [&](const Record& record) {
                              finished += std::string(durable::detail::name_of(record.outcome)) + ' ';
                            }});
  rig.sql("create table ledger (entry text)");
  jobs.handle("k",
              [&](Run& run) {
                rig.sql("begin; insert into ledger values ('x')");
                CHECK(rig.within(jobs).complete(run));
                rig.sql(run.attempt() == 1 ? "rollback" : "commit");
                if (run.attempt() == 1) return run.done();
                CHECK(!rig.within(jobs).complete(run));
                CHECK(jobs.list().empty());
                CHECK(jobs.history().at(0).outcome == Outcome::done);
                throw std::runtime_error("too late to matter");
              },
              {.history = 1});
  jobs.start();
  for (const char* key : {"a", "b"}) {
    jobs.after("k", key, 0s);
    rig.advance(10s);
  }
  CHECK(rig.sql("select count(*) from ledger") == "2");
  CHECK(outcomes(jobs) == "failed done");
  CHECK(finished == "failed done failed done ");
  CHECK(jobs.history().at(1).error == "the handler called complete(), but its transaction did not commit");
}

ON_BOTH_STORES("complete moves a schedule on, and is false for a stale worker") {
  Jobs first = rig.jobs({.on_error = [](const durable::Error&) {}});
  Jobs second = rig.jobs(quietly());
  std::string answers;
  const auto completing_after = [&](Duration span) {
    return [&, span](Run& run) {
      sleep_for(rig.sim, span);
      answers += rig.within(first).complete(run) ? "true " : "false ";
    };
  };
  first.handle("k", completing_after(1min));
  second.handle("k", completing_after(40s));
  first.repeat("k", "a", cron::Schedule::parse("1 0 * * * *", "UTC"));
  first.start();
  rig.advance(2s);
  rig.refuse("update", "workers", "old.id = " + rig.sql("select id from horolog.workers"));
  second.start();
  rig.advance(80s);
  CHECK(answers == "false true ");
  CHECK(outcomes(first) == "lost done");
  CHECK(first.list().at(0).next == rig.at(1h + 1s));
}

ON_BOTH_STORES("kinds take turns, so a backlog starves neither a timer, a schedule nor a dead worker's job") {
  Jobs jobs = rig.jobs(quietly(1));
  jobs.after("orphaned", "orphan", 0s);
  rig.claim_and_die("orphaned");
  jobs.add_all("slow", timers_due(rig.at(-1s), 1000));
  jobs.handle("slow", rig.noting_and_taking(12s));
  jobs.handle("urgent", rig.noting());
  jobs.handle("orphaned", rig.noting());
  jobs.cron("s", cron::Schedule::parse("15 0 * * * *", "UTC"), rig.noting());
  jobs.after("urgent", "urgent", 1s);
  jobs.start();
  rig.advance(37s);
  CHECK(rig.take_log() == "0@0 urgent@12 1@12 s@24 2@24 orphan@36#2 3@36");
  rig.drain(jobs, 0s);
}

ON_BOTH_STORES("a backlog of quick jobs does not starve a kind that needs a free thread") {
  Jobs jobs = rig.jobs({.threads = 1});
  int quick = 0;
  jobs.handle("quick", [&](Run&) {
    if (++quick == 300) jobs.after("once", "a", 0s);
    sleep_for(rig.sim, 1ms);
  });
  jobs.handle("once", [&](Run&) { CHECK(quick < 400); }, {.at_most_once = true});
  jobs.add_all("quick", timers_due(rig.at(-1s), 500));
  jobs.start();
  rig.advance(1s);
  CHECK(outcomes(jobs, {.kind = "once"}) == "done");
}

ON_BOTH_STORES("KindOptions::threads leaves the other threads to other kinds") {
  Jobs jobs = rig.jobs();
  jobs.handle("slow", rig.noting_and_taking(10s), {.threads = 2});
  jobs.handle("urgent", rig.noting());
  jobs.add_all("slow", timers_due(rig.at(-1s), 5));
  jobs.after("urgent", "urgent", 1s);
  jobs.start();
  for (const std::int64_t running : {2, 2, 1}) {
    rig.advance(5s);
    CHECK(kind_named(jobs, "slow").running == running);
    rig.advance(5s);
  }
  CHECK(jobs.history({.kind = "urgent"}).at(0).started == rig.at(1s));
}

ON_BOTH_STORES("a prefetched timer that is removed or cancelled, and then released, is gone") {
  Jobs jobs = rig.jobs({.threads = 1});
  std::set<std::string> ran;
  jobs.handle("k", [&](Run& run) {
    ran.emplace(run.key());
    if (ran.size() == 50) sleep_for(rig.sim, 10s);
  });
  jobs.add_all("k", timers_due(rig.at(-1s), 100));
  jobs.start();
  rig.advance(0s);
  REQUIRE(jobs.list({.key = "52"}).at(0).state == State::running);
  jobs.remove("k", "51");
  jobs.cancel("k", "52");
  rig.advance(1s);
  CHECK(jobs.list({.key = "51"}).empty());
  CHECK(jobs.after("k", "52", 1h));
  rig.advance(10s);
  CHECK(ran.size() == 98);
}

ON_BOTH_STORES("jobs that keep dying with their workers are started one at a time, beside the others") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", [&](Run& run) { rig.noting_and_taking(run.key() == "a" ? 3s : 20s)(run); },
              {.attempts = 2});
  for (const char* key : {"a", "b", "c"}) {
    rig.advance(1ms);
    jobs.after("k", key, 0s);
    rig.claim_and_die("k");
  }
  jobs.after("k", "new", 32s - 3ms);
  jobs.start();
  rig.advance(1min);
  CHECK(rig.take_log() == "a@30.001#2 new@32 b@33.001#2 c@38.001#2");
}

ON_BOTH_STORES("such a job still runs on time after it has been moved or paused") {
  Jobs jobs = rig.jobs(quietly(1));
  jobs.handle("k", rig.noting(), {.attempts = 2});
  jobs.handle("slow", rig.noting_and_taking(40s));
  for (const char* key : {"moved", "paused"}) {
    jobs.after("k", key, 0s);
    rig.claim_and_die("k");
  }
  jobs.after("slow", "slow", 0s);
  jobs.start();
  rig.advance(35s);
  jobs.reschedule("k", "moved", rig.at(47s));
  jobs.pause("k", "paused");
  rig.advance(8s);
  jobs.resume("k", "paused");
  rig.advance(7s);
  CHECK(rig.take_log() == "slow@0 paused@43#2 moved@47#2");
}

ON_BOTH_STORES("set during a run replaces its retries, as it would in their backoff") {
  std::string payloads;
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", [&](Run& run) {
    payloads += run.payload();
    sleep_for(rig.sim, 2s);
    if (run.payload() == "old") run.snooze(24h);
  });
  jobs.after("k", "a", 0s, "old");
  jobs.start();
  rig.advance(1s);
  jobs.set("k", "a", 2s, "new");
  rig.advance(5s);
  CHECK(payloads == "oldnew");
  CHECK(jobs.list().empty());
}

ON_BOTH_STORES("a drain whose time is up still releases a schedule that was claimed and has not begun") {
  Jobs jobs = rig.jobs({.on_error = [](const durable::Error&) {}});
  jobs.cron("s", each_ten_seconds(), rig.noting(), {.at_most_once = true});
  rig.jump(10s);
  rig.refuse("update", "jobs", "new.due is not null");
  jobs.start();
  rig.advance(0s);
  rig.allow("jobs");
  CHECK(rig.drain(jobs, 0s));
  CHECK(jobs.list().at(0).state == State::waiting);
  jobs.start();
  rig.advance(1s);
  CHECK(outcomes(jobs) == "done");
}

ON_BOTH_STORES("an idle worker's drain does not wait for a store that fails") {
  Jobs jobs = rig.jobs({.on_error = [](const durable::Error&) {}});
  jobs.start();
  rig.advance(1s);
  rig.sql("update horolog.format set version = 3");
  jobs.handle("k", rig.noting());
  rig.advance(1s);
  CHECK(rig.drain(jobs, 1h));
  CHECK(rig.sim.wall_now() == rig.at(2s));
}

ON_BOTH_STORES("successes do not push failures out of the history") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k",
              [](Run& run) {
                if (run.due().time_since_epoch() < 1s) run.fail();
              },
              {.history = 10});
  jobs.add_all("k", timers_due(WallTime(), 300));
  jobs.start();
  rig.advance(1s);
  jobs.add_all("k", timers_due(rig.at(0s), 200));
  rig.advance(1s);
  CHECK(jobs.history({.outcome = Outcome::failed}).size() == 10);
  CHECK(jobs.history({.kind = "k", .outcome = Outcome::done}).size() == 10);
  CHECK(jobs.history({.kind = "k", .limit = 11}).back().outcome == Outcome::failed);
}

ON_BOTH_STORES("a write that the store refuses holds up no other") {
  Jobs jobs = rig.jobs({.threads = 8, .on_error = [](const durable::Error&) {}});
  jobs.handle("k", [](Run&) {});
  jobs.add_all("k", timers_due(rig.at(-1s), 40));
  rig.refuse("delete", "jobs", "old.key = '3'");
  jobs.start();
  rig.advance(20s);
  CHECK(jobs.list().size() == 1);
  rig.allow("jobs");
  rig.advance(5s);
  CHECK(jobs.list().empty());
}

ON_BOTH_STORES("a worker releases a claim in its name that it has not heard of, with no attempt used") {
  Jobs jobs = rig.jobs();
  jobs.handle("k", rig.noting(), {.at_most_once = true});
  jobs.start();
  rig.advance(1s);
  Jobs(rig.sim, rig.open_again()).after("k", "a", 0s);
  rig.sql(
      "update horolog.jobs set state = 'running', attempt = 1, fence = 1, worker = (select id from "
      "horolog.workers)");
  rig.advance(31s);
  CHECK(rig.take_log().starts_with("a@"));
  CHECK(outcomes(jobs) == "done");
}

ON_BOTH_STORES("a paused kind runs nowhere, not even timers that are set later, until it is resumed") {
  Jobs jobs = rig.jobs();
  Jobs other = rig.jobs();
  jobs.handle("k", rig.noting());
  jobs.start();
  CHECK(other.pause_kind("k"));
  CHECK(!other.pause_kind("k"));
  CHECK(other.kinds().at(0).is_paused);
  jobs.after("k", "a", 1s);
  jobs.repeat("k", "b", each_ten_seconds());
  rig.advance(25s);
  CHECK(other.resume_kind("k"));
  CHECK(!other.resume_kind("k"));
  rig.advance(1s);
  CHECK(rig.take_log() == "a@25 b@25+1");
}

ON_BOTH_STORES("retry_all and remove_all take a filter whose prefix is plain text, and ignore its limit") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("k", [](Run& run) { run.fail(); });
  jobs.add_all("k", timers_due(rig.at(-1s), 4500));
  for (const char* key : {"%", "%a", "_", "a\\", "a\\\xF4\x8F\xBF\xBF", "A"}) jobs.after("k", key, 0s);
  jobs.start();
  rig.advance(1s);
  jobs.after("k", "1", 0s);
  rig.advance(1s);
  rig.drain(jobs, 1s);
  jobs.after("other", "%", 1h);
  CHECK(jobs.list({.key_prefix = "%"}).size() == 3);
  CHECK(jobs.list({.limit = 5, .offset = 2, .key_prefix = "%"}).at(0).kind == "other");
  CHECK(jobs.list({.kind = "k", .key_prefix = "a"}).size() == 2);
  CHECK_THROWS_AS(jobs.retry_all({}), std::invalid_argument);
  CHECK_THROWS_AS(jobs.remove_all({.key_prefix = "%"}), std::invalid_argument);
  CHECK_THROWS_AS(jobs.remove_all({.kind = "k", .key_prefix = "\xFF"}), std::invalid_argument);
  CHECK(jobs.remove_all({.kind = "k", .key_prefix = "%"}) == 2);
  CHECK(jobs.retry_all({.kind = "k", .key_prefix = "_"}) == 1);
  CHECK(jobs.retry_all({.kind = "k", .limit = 1, .offset = 9}) == 4503);  // the key "1" has failed twice
  CHECK(jobs.remove_all({.kind = "k", .state = State::failed}) == 1);
  CHECK(jobs.remove_all({.kind = "k", .limit = 1}) == 4504);
  CHECK(jobs.list().size() == 1);
}

ON_BOTH_STORES("a kind's figures say what is due, since when, and who is there to run it") {
  Jobs jobs = rig.jobs(quietly());
  jobs.handle("done", rig.noting());
  jobs.cron("s", cron::Schedule::parse("3 0 * * * *", "UTC"), rig.noting_and_throwing(),
            {.at_most_once = true});
  jobs.after("done", "a", 2s);
  for (const int seconds : {0, 5, 8, 100}) jobs.after("k", std::to_string(seconds), 1s * seconds);
  rig.claim_and_die("k");
  jobs.start();
  rig.advance(10s);
  durable::KindInfo kind = kind_named(jobs, "k");
  CHECK((kind.due == 2 && kind.oldest_due == rig.at(5s) && kind.lateness == 5s && kind.workers == 0 &&
         !kind.last_success));
  CHECK(jobs.list({.state = State::running}).at(0).worker->host == "grave");
  CHECK(rig.sql(
            "select host || ' ' || substr(cast(due as text), 1, 19) from horolog.job_info where key = '0'") ==
        "grave 2000-01-01 00:00:00");
  rig.advance(30s);
  kind = kind_named(jobs, "k");
  CHECK((kind.due == 3 && kind.oldest_due == rig.at(0s)));  // the dead worker's job too
  CHECK(!jobs.list({.state = State::running}).at(0).worker);
  kind = kind_named(jobs, "done");
  CHECK((kind.due == 0 && kind.workers == 1 && kind.last_success == rig.at(2s)));
  CHECK(kind_named(jobs, "s").failed_schedules == 1);
  CHECK(jobs.kinds().size() == 2);
  rig.drain(jobs, 1s);
  CHECK(kind_named(jobs, "done").workers == 0);
}

ON_BOTH_STORES("two schemas are two stores, and a name that is no identifier is refused") {
  Jobs jobs = rig.jobs();
  Jobs shop(rig.sim, rig.open_again({.schema = " Shop\r\n"}));
  CHECK(jobs.after("k", "a", 1s));
  CHECK(rig.within(shop).after("k", "a", 2s));
  CHECK(Jobs(rig.sim, rig.open_again({.create = false, .schema = "shop"})).list().at(0).due == rig.at(2s));
  for (const std::string& name :
       {std::string(), std::string(41, 'x'), std::string("a\0b", 3), std::string("1st"), std::string("a b"),
        std::string("a\"; drop table horolog.jobs; --"), std::string("caf\xC3\xA9"), std::string("pg_x"),
        std::string("sqlite")}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(rig.open_again({.schema = name})),
                         doctest::Contains("StoreOptions::schema"), std::invalid_argument);
  }
  CHECK(jobs.list().at(0).due == rig.at(1s));
}

ON_BOTH_STORES("the database checks a row's state") {
  rig.jobs().after("k", "a", 1s);
  for (const std::string change :
       {"state = 'running'", "state = 'failed'", "worker = 1", "state = 'asleep'"}) {
    CHECK_THROWS_WITH(rig.sql("update horolog.jobs set " + change), doctest::Contains("state_is_consistent"));
  }
}

ON_BOTH_STORES("an open store refuses every write once a later release has changed its format") {
  Jobs jobs = rig.jobs();
  jobs.after("k", "a", 1s);
  rig.sql("update horolog.format set version = 3");
  for (const std::function<void()>& call : std::initializer_list<std::function<void()>>{
           [&] { jobs.after("k", "b", 1s); }, [&] { rig.within(jobs).after("k", "b", 1s); },
           [&] { jobs.remove("k", "a"); }, [&] { jobs.add_all("k", timers_due(rig.at(1s), 2)); },
           [&] { jobs.pause_kind("k"); }}) {
    check_error(call, Cause::newer_format, "upgrade");
  }
  CHECK(rig.sql("select (select count(*) from horolog.jobs) + (select count(*) from horolog.paused_kinds)") ==
        "1");
}

std::string stderr_of(const std::function<void()>& action) {
  const TemporaryFolder folder;
  const int usual = ::dup(STDERR_FILENO);
  const int file = ::open((folder / "stderr").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  REQUIRE(::dup2(file, STDERR_FILENO) == STDERR_FILENO);
  ::close(file);
  action();
  ::dup2(usual, STDERR_FILENO);
  ::close(usual);
  return contents_of(folder / "stderr");
}

ON_BOTH_STORES("failures are logged by default, at a bounded rate") {
  Jobs jobs = rig.jobs();
  jobs.handle("k", rig.noting_and_throwing(), {.at_most_once = true});
  for (int key = 0; key < 100; ++key) jobs.after("k", std::to_string(key), 0s);
  const std::string log = stderr_of([&] {
    jobs.start();
    rig.advance(10s);
  });
  CHECK(log.find("ended as failed: out of paper\n") != std::string::npos);
  CHECK(log.ends_with("horolog: 90 more failed attempts were not logged\n"));
  CHECK(std::ranges::count(log, '\n') == 11);
}

TEST_SUITE_END();

}  // namespace
}  // namespace horolog::test
