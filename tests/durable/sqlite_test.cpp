// What is particular to SQLite: locations, files that cannot be used, other processes, and ":memory:".

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "durable/rig.hpp"
#include "support/process.hpp"

namespace horolog::test {
namespace {

namespace fs = std::filesystem;

void check_refused_untouched(const std::string& path, Cause cause, const std::string& text) {
  const std::string before = contents_of(path);
  CHECK(check_error([&] { const Store store(path); }, cause, text).find(path) != std::string::npos);
  CHECK(bool(contents_of(path) == before));
  CHECK(!fs::exists(path + "-wal"));
}

// Sets timers until the disk is full, and then shows that all which were accepted run once there is room.
void fill_and_recover(const std::string& path, const std::function<void()>& make_room) {
  Sim sim;
  std::vector<Cause> heard;
  Jobs jobs(sim, Store(path),
            {.on_error = [&](const durable::Error& error) { heard.push_back(error.cause()); }});
  int accepted = 0;
  for (const std::size_t size : {std::size_t{50'000}, std::size_t{0}}) {
    check_error(
        [&] {
          for (; accepted < 10'000; ++accepted)
            jobs.after("k", std::to_string(accepted), 1s, std::string(size, 'x'));
        },
        Cause::full, path);
  }
  int runs = 0;
  jobs.handle("k", [&](Run&) { ++runs; });
  jobs.start();
  sim.advance(5s);
  CHECK((!heard.empty() && heard.back() == Cause::full));
  make_room();
  sim.advance(10s);
  CHECK(accepted > 0);
  CHECK(runs == accepted);
  CHECK(jobs.list().empty());
  CHECK(SqliteClient(path).run("pragma integrity_check") == "ok");
}

std::size_t threads_of_this_process() {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator("/proc/self/task"), {}));
}

TEST_SUITE_BEGIN("sqlite");

TEST_CASE("a mistyped URL makes no file, and its password is not shown") {
  const TemporaryFolder folder;
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  for (const char* typed : {"", " \r\n", "mysql://app:hunter2@db/shop", "postgresql:/app:hunter2@db",
                            "postgres:hunter2", "postgresql//app@db", "postgressql://app:hunter2@db",
                            "host=db password=hunter2", "file:jobs.db?mode=memory", "sqlite:jobs.db"}) {
    CAPTURE(typed);
    const std::string text =
        check_error([&] { const Store store(typed); }, Cause::bad_location, "give a path");
    CHECK(text.find("hunter2") == std::string::npos);
  }
  check_error([] { const Store store(std::string(1'000'000, 'x')); }, Cause::bad_location, "longer than");
  check_error([] { const Store store(std::string("a\0b", 3)); }, Cause::bad_location, "NUL");
  check_error([] { const Store store("absent.db", {.create = false}); }, Cause::bad_location, "No such file");
  check_error([] { const Store store("absent/jobs.db"); }, Cause::bad_location, "No such file");
  CHECK(Store(" :MEMORY:\n").name() == "SQLite store :memory:");
  CHECK(fs::is_empty("."));
  CHECK(Store("\tpostgres-jobs.db\r\n").name() == "SQLite store postgres-jobs.db");
  fs::current_path(before);
}

TEST_CASE("a file that is not ours is refused untouched") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  for (const std::size_t size : {1U, 20U, 100'000U}) {
    std::ofstream(path) << std::string(size, 'x');
    check_refused_untouched(path, Cause::foreign, "not a database");
  }
  fs::remove(path);
  SqliteClient(path).run("create table orders (id)");
  check_refused_untouched(path, Cause::foreign, "another program's database");
  SqliteClient(path).run("create table horolog_format (colour)");
  check_refused_untouched(path, Cause::foreign, "not ours");
  check_error([&] { const Store store(folder.path().string()); }, Cause::bad_location, "directory");
}

TEST_CASE("a newer format is refused untouched, also by a store that is open already") {
  const TemporaryFolder folder;
  const std::string path = folder / "jobs.db";
  {
    Sim sim;
    Jobs jobs(sim, Store(path));
    SqliteClient(path).run("update horolog_format set version = 3");
    check_error([&] { jobs.after("k", "a", 1s); }, Cause::newer_format, "upgrade");
  }
  check_refused_untouched(path, Cause::newer_format, "version 3, and this release knows version 2");
}

TEST_CASE("a read-only file or folder is refused untouched") {
  const TemporaryFolder folder;
  CHECK(Child([&] {
          if (::geteuid() == 0) REQUIRE(::setuid(65534) == 0);  // root may write to anything
          const std::string path = folder / "jobs.db";
          static_cast<void>(Store(path));
          fs::permissions(path, fs::perms::owner_read);
          check_refused_untouched(path, Cause::read_only, "read-only");
          fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
          check_error([&] { const Store store(folder / "new.db"); }, Cause::read_only, "new.db");
          fs::permissions(folder.path(), fs::perms::owner_all);
        }).passed());
}

TEST_CASE("a limit on the file's size gives a clear error and loses nothing") {
  const TemporaryFolder folder;
  CHECK(Child([&] {
          std::signal(SIGXFSZ, SIG_IGN);
          const auto limit_to = [](rlim_t size) {
            const rlimit limit{size, RLIM_INFINITY};
            REQUIRE(::setrlimit(RLIMIT_FSIZE, &limit) == 0);
          };
          limit_to(500'000);
          fill_and_recover(folder / "jobs.db", [&] { limit_to(RLIM_INFINITY); });
        }).passed());
}

TEST_CASE("a full disk gives a clear error and loses nothing" * doctest::test_suite("full disk on sqlite")) {
  const SmallDisk disk;
  fill_and_recover(disk.folder / "jobs.db", [&] { disk.enlarge(); });
}

TEST_CASE("a shared database keeps its tables, its journal mode and its last row's number") {
  const TemporaryFolder folder;
  const std::string path = folder / "shop.db";
  const SqliteClient shop(path);
  shop.run("create table orders (id integer primary key)");
  Sim sim;
  const Jobs jobs(sim, Store(path, {.shared = true}));
  shop.run("begin; insert into orders values (42)");
  CHECK(jobs.within(shop.handle()).after("k", "a", 1s));
  CHECK(sqlite3_last_insert_rowid(shop.handle()) == 42);

  Jobs impatient(sim, Store(path, {.timeout = 10ms}));
  check_error([&] { impatient.after("k", "b", 1s); }, Cause::unavailable,
              "locked by another connection's transaction");
  shop.run("commit");
  CHECK(shop.run("pragma journal_mode") == "delete");
  CHECK(impatient.list().size() == 1);
}

TEST_CASE("many that open a new file at once all get the one store") {
  const TemporaryFolder folder;
  Runtime runtime;
  std::atomic<int> accepted = 0;
  {
    std::vector<std::jthread> openers(6);
    for (std::jthread& opener : openers) {
      opener = std::jthread([&] {
        accepted += Jobs(runtime, Store(folder / "jobs.db", {.timeout = 1min})).after("k", "a", 1h);
      });
    }
  }
  CHECK(accepted == 1);
  CHECK(SqliteClient(folder / "jobs.db").run("pragma journal_mode") == "wal");
}

TEST_CASE(
    "in virtual time a file is not polled, and another connection's change is seen in the next advance") {
  Rig rig(Database::sqlite);
  Jobs jobs = rig.jobs();
  jobs.handle("k", rig.noting());
  jobs.after("k", "far", 720h);
  jobs.start();
  rig.advance(10'001ms);
  CHECK(rig.sim.next_deadline() == TimePoint(720h));
  Jobs(rig.sim, rig.open_again()).after("k", "a", 0s);
  rig.sim.advance(1s);
  rig.sql("begin");
  rig.within(jobs).after("k", "b", 1s);
  rig.sim.advance(5s);  // which must not wait for that transaction's lock
  rig.sql("commit");
  const Thread caller(rig.sim, [&] {
    sleep_for(rig.sim, 1h);
    rig.within(jobs).after("k", "c", 1s);
  });
  rig.sim.run();
  CHECK(rig.take_log() == "a@10.001 b@16.001 c@3617.001 far@2592000");
}

TEST_CASE("in real time another connection's change is seen by the poll") {
  const TemporaryFolder folder;
  std::atomic<bool> has_run = false;
  Jobs jobs(Runtime::global(), Store(folder / "jobs.db"));
  jobs.handle("k", [&](Run&) { has_run = true; });
  jobs.start();
  CHECK(eventually([&] { return !jobs.kinds({.include_empty = true}).empty(); }));
  Jobs(Runtime::global(), Store(folder / "jobs.db")).after("k", "a", 0s);
  CHECK(eventually([&] { return has_run.load(); }));
}

TEST_CASE("a file that has been deleted or replaced gives an error, to callers and to a worker") {
  const TemporaryFolder folder;
  const std::string path = folder / "jobs.db";
  Sim sim;
  std::string heard;
  Jobs jobs(sim, Store(path), {.on_error = [&](const durable::Error& error) { heard = error.what(); }});
  jobs.handle("k", [](Run&) {});
  jobs.start();
  sim.advance(1s);
  fs::rename(path + "-wal", path + "-log");
  check_error([&] { jobs.after("k", "a", 1s); }, Cause::bad_location, "-wal has been deleted");
  std::ofstream(path + "-wal").put(' ');
  check_error([&] { jobs.after("k", "a", 1s); }, Cause::bad_location, "-wal has been deleted");
  for (const char* suffix : {"", "-log", "-wal", "-shm"}) fs::remove(path + suffix);
  check_error([&] { jobs.after("k", "a", 1s); }, Cause::bad_location, "has been deleted");
  sim.advance(1s);
  CHECK(heard.find("has been deleted") != std::string::npos);
  const Jobs successor(sim, Store(path));
  check_error([&] { jobs.after("k", "a", 1s); }, Cause::foreign, "has been replaced");
  CHECK(successor.list().empty());
}

TEST_CASE("a forked child is refused its parent's Store, and a file that the parent has open") {
  const TemporaryFolder folder;
  Sim sim;
  std::optional<Jobs> jobs(std::in_place, sim, Store(folder / "jobs.db"));
  jobs->after("k", "a", 1s);
  CHECK(Child([&] {
          check_error([&] { jobs->after("k", "b", 1s); }, Cause::other, "before a fork");
          check_error([&] { const Store store(folder / "./jobs.db"); }, Cause::other, "when it forked");
          CHECK(Jobs(sim, Store(folder / "other.db")).after("k", "b", 1s));
        }).passed());
  CHECK(jobs->after("k", "b", 1s));
  jobs.reset();
  CHECK(Child([&] { CHECK(Jobs(sim, Store(folder / "jobs.db")).list().size() == 2); }).passed());
}

TEST_CASE("the timeout bounds each call, however many wait for the lock") {
  const TemporaryFolder folder;
  Jobs jobs(Runtime::global(), Store(folder / "jobs.db", {.timeout = 1s}));
  const SqliteClient holder(folder / "jobs.db");
  holder.run("begin immediate");
  const auto before = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> callers(20);
    for (std::jthread& caller : callers) {
      caller =
          std::jthread([&] { check_error([&] { jobs.after("k", "a", 1s); }, Cause::unavailable, "locked"); });
    }
  }
  CHECK(std::chrono::steady_clock::now() - before >= 1s);
  CHECK(std::chrono::steady_clock::now() - before < 10s);
}

TEST_CASE("the write-ahead log is checkpointed, and shrinks after a large commit") {
  const TemporaryFolder folder;
  const std::string path = folder / "jobs.db";
  Sim sim;
  Jobs jobs(sim, Store(path));
  std::vector<durable::NewTimer> timers(160, {.key = "", .payload = std::string(250'000, 'x')});
  for (durable::NewTimer& timer : timers) timer.key = std::to_string(&timer - timers.data());
  jobs.add_all("k", timers);
  CHECK(fs::file_size(path) > 40'000'000);
  CHECK(fs::file_size(path + "-wal") > 40'000'000);
  jobs.after("k", "a", 1s);
  CHECK(fs::file_size(path + "-wal") <= 32 << 20);
}

TEST_CASE("what was accepted survives a kill") {
  const TemporaryFolder folder;
  Sim sim;
  Child child([&] {
    Jobs jobs(sim, Store(folder / "jobs.db"));
    jobs.after("k", "a", 1h, "cargo");
    std::raise(SIGKILL);
  });
  CHECK(WIFSIGNALED(child.wait()));
  CHECK(Jobs(sim, Store(folder / "jobs.db")).list().at(0).payload_size == 5);
}

TEST_CASE("in memory, nothing wakes a worker before its time, and it follows the wall clock") {
  Sim sim;
  Jobs jobs(sim, Store(":memory:"));
  int runs = 0;
  jobs.handle("k", [&](Run&) { ++runs; });
  for (const auto delay : {1h, 100h, 200h}) jobs.after("k", std::to_string(delay.count()), delay);
  jobs.start();
  sim.advance(1h);
  CHECK(sim.next_deadline() == TimePoint(100h));
  sim.set_wall(sim.wall_now() + 99h);
  CHECK(runs == 2);
  sim.set_wall(sim.wall_now() - 10h);
  sim.run();
  CHECK(runs == 3);
  CHECK(sim.now() == TimePoint(111h));
}

TEST_CASE("in memory, a seed gives the same run every time") {
  const auto trace_of = [](std::uint64_t seed) {
    Sim sim({.seed = seed});
    const Store store(":memory:");
    std::string trace;
    Jobs first(sim, store);
    Jobs second(sim, store);
    for (Jobs* const jobs : {&first, &second}) {
      jobs->handle("k", [&, jobs](Run& run) {
        trace += std::string(run.key()) + (jobs == &first ? " first " : " second ") +
                 std::to_string(sim.now().time_since_epoch().count());
        if (run.attempt() < 3) throw std::runtime_error("not yet");
      });
      jobs->start();
    }
    for (int key = 0; key < 20; ++key) first.after("k", std::to_string(key), 1h);
    sim.run();
    CHECK(first.history().size() == 60);
    return trace;
  };
  CHECK(trace_of(1) == trace_of(1));
  CHECK(trace_of(1) != trace_of(2));
}

TEST_CASE("the destructor drains, and moves a Sim's clock to do so") {
  Sim sim;
  const Store store(":memory:");
  {
    Jobs jobs(sim, store, {.drain = 20s});
    jobs.handle("k", [&](Run& run) { sleep_for(sim, run.key() == "short" ? 15s : 1h, run.token()); });
    jobs.after("k", "short", 0s);
    jobs.after("k", "long", 0s);
    jobs.start();
    sim.settle();
  }
  CHECK(sim.now() == TimePoint(20s));
  CHECK(outcomes(Jobs(sim, store)) == "done interrupted");
}

TEST_CASE("in real time, beside a Loop that is not running, a crowd runs at once and few threads stay") {
  constexpr int crowd = 60;
  Loop loop;
  const std::size_t threads_before = threads_of_this_process();
  std::atomic<int> begun = 0;
  Jobs jobs(loop, Store(":memory:"), {.threads = SIZE_MAX});
  jobs.handle("k", [&](Run& run) {
    CHECK(loop.wall_now() >= run.due());
    ++begun;
    CHECK(eventually([&] { return begun == crowd; }));
  });
  CHECK(threads_of_this_process() <= threads_before);
  jobs.start();
  for (int key = 0; key < crowd; ++key) jobs.after("k", std::to_string(key), std::chrono::milliseconds(key));
  CHECK(eventually([&] { return jobs.list().empty(); }));
  CHECK(eventually([&] { return threads_of_this_process() <= threads_before + 13; }));
  CHECK(jobs.history().size() == crowd);
}

TEST_SUITE_END();

}  // namespace
}  // namespace horolog::test
