// A PostgreSQL server that is busy, locked, silent or replaced, and roles with few rights. These run in real time.

#include <atomic>
#include <csignal>
#include <thread>

#include "durable/rig.hpp"
#include "durable/servers/relay.hpp"

namespace horolog::test {
namespace {

using Clock = std::chrono::steady_clock;

durable::JobsOptions counting(std::atomic<int>& errors, Duration lease = 30s) {
  return {.lease = lease, .on_error = [&](const durable::Error&) { ++errors; }};
}

std::vector<durable::NewTimer> due_now(int count) {
  std::vector<durable::NewTimer> timers;
  timers.reserve(static_cast<std::size_t>(count));
  for (int key = 0; key < count; ++key)
    timers.push_back({std::to_string(key), std::chrono::system_clock::now()});
  return timers;
}

// How many entries of the queues' index the server has read, dead or alive.
std::int64_t entries_read(const PostgresClient& client) {
  REQUIRE(eventually([&] {
    return client.run("select count(*) from pg_stat_activity where application_name = 'horolog'") == "0";
  }));
  std::this_thread::sleep_for(600ms);  // PostgreSQL 14 collects statistics in another process
  return std::stoll(
      client.run("select sum(idx_tup_read) from pg_stat_user_indexes where schemaname = 'horolog'"));
}

TEST_SUITE_BEGIN("busy postgres");

TEST_CASE("beside a held snapshot, neither a caller nor a fetch walks the dead rows") {
  const std::string url = empty_postgres().url();
  static_cast<void>(Store(url));
  const PostgresClient dump(url);
  dump.run("begin isolation level repeatable read; select count(*) from horolog.jobs");
  constexpr int backlog = 20'000;
  constexpr int singles = 300;
  const auto began = Clock::now();
  {
    std::atomic<int> runs = 0;
    Jobs jobs(Runtime::global(), Store(url));
    jobs.handle("k", [&](Run&) { ++runs; }, {.history = 5});
    jobs.add_all("k", due_now(backlog));
    jobs.start();
    for (int done = 0; done <= singles; ++done) {
      REQUIRE(eventually([&] { return runs == backlog + done; }));
      if (done < singles) jobs.after("k", "single " + std::to_string(done), 0s);
    }
  }
  // A sweep reads them all twice, at most once a second. If each call did, that would be six million.
  const auto sweeps = 5 + (Clock::now() - began) / 1s;
  CHECK(entries_read(PostgresClient(url)) < backlog * (10 + 2 * sweeps));
}

TEST_CASE("a lock on the jobs table makes jobs late, but stops no run and loses none") {
  const std::string url = empty_postgres().url();
  std::atomic<int> errors = 0;
  std::atomic<int> runs = 0;
  std::atomic<bool> is_locked = true;
  Jobs jobs(Runtime::global(), Store(url, {.timeout = 500ms}), counting(errors, 4s));
  jobs.handle("long", [&](Run& run) {
    ++runs;
    while (is_locked) CHECK(sleep_for(10ms, run.token()));
  });
  jobs.handle("once", [&](Run&) { ++runs; }, {.at_most_once = true});
  jobs.after("long", "a", 0s);
  jobs.start();
  REQUIRE(eventually([&] { return runs == 1; }));
  const PostgresClient administrator(url);
  administrator.run(
      "select horolog.timer('schedule', 'once', 'a', now() + '300 ms'); commit; begin; lock table "
      "horolog.jobs");
  std::this_thread::sleep_for(4500ms);
  administrator.run("commit");
  is_locked = false;
  CHECK(eventually([&] { return jobs.list().empty(); }));
  CHECK(outcomes(jobs) == "done done");
  CHECK(errors > 0);
}

TEST_CASE("a claim that commits after its timeout, when a synchronous standby is back, runs late") {
  const std::string url = empty_postgres().url();
  const PostgresClient administrator(url);
  const auto set_standby = [&](const std::string& name) {
    administrator.run("alter system set synchronous_standby_names = '" + name + "'");
    administrator.run("select pg_reload_conf()");
  };
  std::atomic<int> errors = 0;
  std::atomic<int> runs = 0;
  Jobs jobs(Runtime::global(), Store(url, {.timeout = 1s, .poll = 200ms}), counting(errors));
  jobs.start();
  jobs.after("once", "a", 0s);
  REQUIRE(
      eventually([&] { return administrator.run("select notified_span > 0 from horolog.format") == "t"; }));
  set_standby("away");
  std::this_thread::sleep_for(200ms);
  jobs.handle("once", [&](Run&) { ++runs; }, {.at_most_once = true});
  CHECK(eventually([&] { return errors > 0; }));
  CHECK(runs == 0);
  set_standby("");
  CHECK(eventually([&] { return jobs.list().empty(); }));
  CHECK(outcomes(jobs) == "done");
}

TEST_CASE("calls that time out while a synchronous standby is away do not use up the server's connections") {
  const PostgresServer server({"max_connections=40"});
  Jobs jobs(Runtime::global(), Store(server.url(), {.timeout = 200ms}));
  const PostgresClient administrator(server.url());
  administrator.run("alter system set synchronous_standby_names = 'away'");
  administrator.run("select pg_reload_conf()");
  int key = 0;
  CHECK(eventually([&] {
    try {
      jobs.after("k", std::to_string(++key), 1h);
    } catch (const durable::Error& error) {
      return std::string_view(error.what()).ends_with("waiting for a synchronous standby");
    }
    return false;
  }));
  CHECK(std::stoi(administrator.run("select count(*) from pg_stat_activity where wait_event = 'SyncRep'")) <
        20);
  administrator.run("alter system reset synchronous_standby_names");
  administrator.run("select pg_reload_conf()");
  CHECK(eventually([&] {
    try {
      return jobs.after("k", std::to_string(++key), 1h);
    } catch (const durable::Error&) {
      return false;
    }
  }));
}

TEST_CASE("a key that callers set without pause still has its result stored") {
  const TemporaryFolder folder;
  for (const std::string& location : {empty_postgres().url(), folder / "jobs.db"}) {
    Jobs jobs(Runtime::global(), Store(location, {.timeout = 1min}));
    std::atomic<int> sets = 0;
    std::vector<std::jthread> callers;
    jobs.handle("k", [&](Run&) {
      while (callers.size() < 6) {
        callers.emplace_back([&](const std::stop_token& stop) {
          for (; !stop.stop_requested(); ++sets) jobs.set("k", "hot", 1h);
        });
      }
      CHECK(eventually([&] { return sets > 20; }));
    });
    jobs.after("k", "hot", 0s);
    jobs.start();
    CHECK(eventually([&] { return outcomes(jobs) == "done"; }));
    CHECK(jobs.drain(1min));
  }
}

TEST_CASE("a result whose row a caller has locked for a moment is stored before a drain ends") {
  const std::string url = empty_postgres().url();
  const PostgresClient caller(url);
  std::atomic<bool> is_locked = false;
  Jobs jobs(Runtime::global(), Store(url));
  jobs.handle("k", [&](Run&) {
    caller.run("begin; select 1 from horolog.jobs for update");
    is_locked = true;
  });
  jobs.after("k", "a", 0s);
  jobs.start();
  REQUIRE(eventually([&] { return is_locked.load(); }));
  const std::jthread committing([&] {
    const PostgresClient observer(url);
    CHECK(eventually([&] { return observer.run("select count(*) from pg_locks where not granted") != "0"; }));
    caller.run("commit");
  });
  CHECK(jobs.drain(0s));
  CHECK(outcomes(jobs) == "done");
}

TEST_CASE("a caller's open transaction on a running key does not stop that run") {
  Rig rig(Database::postgres);
  Jobs jobs = rig.jobs();
  jobs.handle("k", rig.noting_and_taking(40s));
  jobs.after("k", "a", 0s);
  jobs.start();
  rig.advance(1s);
  rig.sql("begin");
  CHECK(rig.within(jobs).after("k", "a", 1h));
  rig.advance(41s);
  rig.sql("commit");
  rig.advance(1s);
  CHECK(outcomes(jobs) == "done");
  CHECK(jobs.list().at(0).due == rig.at(1h + 1s));
}

TEST_CASE("a key that a caller has locked holds up none of the calls that share a commit with one for it") {
  const std::string url = empty_postgres().url();
  Jobs jobs(Runtime::global(), Store(url, {.timeout = 1min}));
  const PostgresClient caller(url);
  jobs.after("k", "old", 1h);
  caller.run(
      "begin; select horolog.timer('schedule', 'k', 'new', now()), horolog.timer('cancel', 'k', 'old')");
  std::vector<std::jthread> threads;
  threads.reserve(21);
  for (int thread = 0; thread < 12; ++thread)
    threads.emplace_back([&] { CHECK(!jobs.after("k", "new", 1h)); });
  threads.emplace_back([&] { CHECK(!jobs.cancel("k", "old")); });
  std::atomic<int> added = 0;
  std::atomic<int> shared = 0;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      for (int key = 0; key < 50; ++key) {
        shared += jobs.after("shared", std::to_string(key), 1h) ? 1 : 0;
        added += jobs.after("own", std::to_string(thread * 100 + key), 1h) ? 1 : 0;
      }
    });
  }
  CHECK(eventually([&] { return added == 400; }));
  CHECK(jobs.list({.kind = "own"}).size() == 400);
  caller.run("commit");
  threads.clear();
  CHECK(shared == 50);
}

TEST_CASE("one timeout discards every silent connection, and no lease is lost") {
  const PostgresServer& server = empty_postgres();
  Relay relay(server);
  std::atomic<int> errors = 0;
  std::atomic<int> runs = 0;
  Jobs jobs(Runtime::global(), Store(relay.url(), {.timeout = 2s}), counting(errors, 6s));
  jobs.handle("k", [&](Run& run) {
    ++runs;
    CHECK(sleep_for(7s, run.token()));
  });
  {
    const PostgresClient holder(server.url());
    holder.run("begin; lock table horolog.jobs");
    std::vector<std::jthread> readers(8);
    for (std::jthread& reader : readers) reader = std::jthread([&] { static_cast<void>(jobs.list()); });
    CHECK(eventually([&] { return holder.run("select count(*) from pg_locks where not granted") == "8"; }));
    holder.run("commit");
  }
  jobs.after("k", "a", 0s);
  jobs.start();
  REQUIRE(eventually([&] { return runs == 1; }));
  relay.silence_open_connections();
  check_error([&] { static_cast<void>(jobs.list()); }, Cause::unavailable, "no answer");
  CHECK(eventually([&] { return jobs.list().empty(); }));
  CHECK(outcomes(jobs) == "done");
}

TEST_CASE("the timeout bounds a connection to several silent hosts, and a later host is still found") {
  const PostgresServer& server = empty_postgres();
  Relay silent(server);
  silent.silence_new_connections();
  const std::string quiet = silent.folder().path().string() + ',';
  const std::string start = "postgresql://horolog@/postgres?port=5432&host=" + quiet + quiet;
  const auto before = Clock::now();
  check_error(
      [&] {
        const Store store(start + quiet + quiet + quiet + quiet + silent.folder().path().string(),
                          {.timeout = 2s});
      },
      Cause::unavailable, "no answer within 2000 ms");
  CHECK(Clock::now() - before < 10s);
  CHECK(Jobs(Runtime::global(), Store(start + server.folder().path().string(), {.timeout = 3s}))
            .after("k", "a", 1h));
}

TEST_CASE("among several hosts the primary is chosen") {
  const PostgresServer standby({"default_transaction_read_only=on"});
  const std::string hosts =
      standby.folder().path().string() + ',' + empty_postgres().folder().path().string();
  CHECK(Jobs(Runtime::global(), Store("postgresql://horolog@/postgres?port=5432&host=" + hosts))
            .after("k", "a", 1h));
}

TEST_CASE("a batch that a statement_timeout ends is split") {
  const std::string url = empty_postgres().url();
  Jobs(Runtime::global(), Store(url)).add_all("k", due_now(1000));
  PostgresClient(url).run(
      "create function public.dawdle() returns trigger language plpgsql as $$ begin perform pg_sleep(0.001); "
      "return old; end $$;"
      "create trigger dawdle before delete on horolog.jobs for each row execute function public.dawdle()");
  std::atomic<int> errors = 0;
  std::atomic<int> runs = 0;
  Jobs jobs(Runtime::global(), Store(url + "&options=-cstatement_timeout%3D150"), counting(errors));
  jobs.handle("k", [&](Run&) { ++runs; });
  jobs.start();
  CHECK(eventually([&] { return PostgresClient(url).run("select count(*) from horolog.jobs") == "0"; }));
  CHECK(errors > 0);
  CHECK(runs == 1000);
}

TEST_CASE("a payload from SQL arrives as it was given, as text or as bytes") {
  const std::string url = empty_postgres().url();
  const Jobs jobs(Runtime::global(), Store(url));
  const PostgresClient client(url);
  for (const std::string text :
       {R"({"path":"C:\\new"})", R"({"name":"Jos\u00e9"})", "Jos\xC3\xA9", R"(\x00)"}) {
    client.run("select horolog.timer('set', 'k', 'a', now(), '" + text + "')");
    CHECK(jobs.payload("k", "a") == text);
  }
  client.run(R"(select horolog.timer('set', 'k', 'a', now(), '\x00ff'::bytea))");
  CHECK(jobs.payload("k", "a") == std::string("\0\xFF", 2));
  client.run("select horolog.timer('set', 'k', 'a', now(), null)");
  CHECK(jobs.payload("k", "a") == "");
}

TEST_CASE(
    "a role with no rights can set a timer through a definer function, and the documented grants suffice") {
  const PostgresServer& server = empty_postgres();
  const Store store(server.url());
  const PostgresClient owner(server.url());
  owner.run(
      "create role guest; create role service login; grant usage on schema public to guest;"
      "revoke execute on all routines in schema horolog from public;"
      "grant usage on schema horolog to service; grant usage on all sequences in schema horolog to service;"
      "grant select, insert, update, delete on all tables in schema horolog to service;"
      "grant execute on all routines in schema horolog to service;"
      "create function public.remind() returns boolean language sql security definer "
      "as $$ select horolog.timer('schedule', 'k', 'a', now()) $$");
  std::atomic<int> runs = 0;
  Jobs jobs(Runtime::global(), Store(server.url() + "&user=service", {.poll = 24h}));
  jobs.handle("k", [&](Run&) { ++runs; });
  jobs.start();
  REQUIRE(eventually([&] { return owner.run("select notified_span > 0 from horolog.format") == "t"; }));
  owner.run("begin; set local role guest; select public.remind(); commit");
  owner.run("begin; set local role service; select horolog.timer('schedule', 'k', 'b', now()); commit");
  CHECK(eventually([&] { return runs == 2; }));
}

TEST_CASE("a transaction that turns notifications off can be prepared") {
  const PostgresServer server({"max_prepared_transactions=2"});
  std::atomic<bool> has_run = false;
  Jobs jobs(Runtime::global(), Store(server.url(), {.poll = 100ms}));
  jobs.handle("k", [&](Run&) { has_run = true; });
  jobs.start();
  const PostgresClient caller(server.url());
  REQUIRE(eventually([&] { return caller.run("select notified_span > 0 from horolog.format") == "t"; }));
  caller.run("begin; set local horolog.notify = off");
  jobs.within(caller.handle()).after("k", "a", 0s);
  caller.run("prepare transaction 'one'");
  caller.run("commit prepared 'one'");
  CHECK(eventually([&] { return has_run.load(); }));
}

TEST_CASE("a schema that is dropped, or made again, gives an error to callers and to a worker") {
  const std::string url = empty_postgres().url();
  std::atomic<Cause> heard = Cause::other;
  Jobs jobs(Runtime::global(), Store(url, {.poll = 50ms}),
            {.on_error = [&](const durable::Error& error) { heard = error.cause(); }});
  jobs.handle("k", [](Run&) {});
  jobs.start();
  const PostgresClient client(url);
  REQUIRE(eventually([&] { return client.run("select count(*) from horolog.workers") == "1"; }));
  client.run("do $$ begin lock table horolog.format; drop schema horolog cascade; end $$");
  check_error([&] { jobs.after("k", "a", 0s); }, Cause::bad_location, "dropped");
  const Jobs successor(Runtime::global(), Store(url));
  check_error([&] { jobs.after("k", "a", 0s); }, Cause::foreign, "replaced");
  CHECK(eventually([&] { return heard == Cause::foreign; }));
  CHECK(successor.list().empty());
}

TEST_CASE("fences and records go on rising when a failover or a cutover has set the sequence back") {
  Rig rig(Database::postgres);
  Jobs jobs = rig.jobs();
  jobs.handle("k", rig.noting(), {.history = 2});
  jobs.start();
  std::int64_t fence = 0;
  for (int round = 0; round < 6; ++round) {
    if (round == 3) rig.sql("select setval('horolog.fences', 1); update horolog.format set server = 0");
    jobs.after("k", "a", 1s);
    rig.advance(1s);
    const durable::Record latest = jobs.history().at(0);
    CHECK(latest.ended == rig.sim.wall_now());
    CHECK(latest.fence > std::exchange(fence, latest.fence));
  }
}

TEST_CASE("older routines are replaced by a role that may, and do not stop one that may not") {
  const PostgresServer& server = empty_postgres();
  static_cast<void>(Store(server.url()));
  const PostgresClient owner(server.url());
  owner.run(
      "update horolog.format set routines = 0; create role reader login; grant usage on schema horolog to "
      "reader;"
      "grant select on all tables in schema horolog to reader");
  CHECK(Jobs(Runtime::global(), Store(server.url() + "&user=reader")).kinds().empty());
  CHECK(owner.run("select routines from horolog.format") == "0");
  static_cast<void>(Store(server.url()));
  CHECK(owner.run("select routines from horolog.format") == "1");
}

TEST_CASE("the commit of a transaction that cancels many timers and sets as many walks no dead rows") {
  constexpr int timers = 2000;
  const std::string url = empty_postgres().url();
  Jobs jobs(Runtime::global(), Store(url, {.poll = 24h}));
  jobs.handle("other", [](Run&) {});
  jobs.start();  // so that there is a worker to notify
  const PostgresClient caller(url);
  const auto for_each_key = [&](const std::string& action, const std::string& prefix) {
    caller.run("select count(horolog.timer('" + action + "', 'k', '" + prefix +
               "' || n, now() + interval '1 h' + n * interval '1 ms')) from generate_series(1, " +
               std::to_string(timers) + ") as n");
  };
  const auto entries_read_so_far = [&] {
    return std::stoll(
        caller.run("select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class "
                   "where relnamespace = 'horolog'::regnamespace"));
  };
  for_each_key("schedule", "old");
  caller.run("begin");
  const std::int64_t before = entries_read_so_far();
  for_each_key("cancel", "old");
  for_each_key("schedule", "new");
  caller.run("set constraints all immediate");  // which runs the triggers of the commit
  CHECK(entries_read_so_far() - before < 50 * timers);
  caller.run("commit");
}

TEST_SUITE_END();

}  // namespace
}  // namespace horolog::test
