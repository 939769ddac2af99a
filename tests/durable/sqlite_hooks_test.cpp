// What only SQLite's own hooks can show: turns at the write lock, the work for a job, and the lock of a checkpoint.

#include <unistd.h>

#include <atomic>
#include <thread>

#include "durable/rig.hpp"

namespace horolog::test {
namespace {

TEST_SUITE_BEGIN("sqlite");

// While this lives, SQLite calls `prepare` for each connection that it opens.
template <void (*prepare)(sqlite3*)>
class OnEachConnection {
 public:
  OnEachConnection() { sqlite3_auto_extension(reinterpret_cast<void (*)()>(&open)); }
  OnEachConnection(const OnEachConnection&) = delete;
  OnEachConnection& operator=(const OnEachConnection&) = delete;
  ~OnEachConnection() { sqlite3_reset_auto_extension(); }

 private:
  static int open(sqlite3* connection, char**, const sqlite3_api_routines*) {
    prepare(connection);
    return SQLITE_OK;
  }
};

// Each commit keeps the write lock for as long as a slow disk would.
void commit_slowly(sqlite3* connection) {
  const auto pause = [](void*) {
    std::this_thread::sleep_for(20ms);
    return 0;
  };
  sqlite3_commit_hook(connection, pause, nullptr);
}

TEST_CASE("on a slow disk a connection that writes without pause lets another have its turn") {
  const TemporaryFolder folder;
  const OnEachConnection<commit_slowly> slow_disk;
  Runtime runtime;
  Jobs busy(runtime, Store(folder / "jobs.db", {.timeout = 1min}));
  Jobs other(runtime, Store(folder / "jobs.db", {.timeout = 20s}));
  std::atomic<int> commits = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++commits) busy.after("k", std::to_string(commits), 1h);
  });
  constexpr int calls = 20;
  int overtaken = 0;
  for (int key = 0; key < calls; ++key) {
    REQUIRE(eventually([&, seen = commits.load()] { return commits > seen + 1; }));
    const int before = commits;
    CHECK(other.after("other", std::to_string(key), 1h));
    overtaken += commits - before;
  }
  CHECK(overtaken < 3 * calls);
}

std::atomic<std::int64_t> hundreds_of_steps = 0;

void count_steps(sqlite3* connection) {
  const auto count = [](void*) {
    ++hundreds_of_steps;
    return 0;
  };
  sqlite3_progress_handler(connection, 100, count, nullptr);
}

TEST_CASE("a job takes about as many of SQLite's steps among a thousand kinds as among two") {
  const OnEachConnection<count_steps> counting;
  const auto steps_among = [](int kinds) {
    constexpr int timers = 20'000;
    Sim sim({.patience = 10min});
    int runs = 0;
    Jobs jobs(sim, Store(":memory:"));
    for (int kind = 0; kind < kinds; ++kind)
      jobs.handle(std::to_string(kind), [&](Run&) { ++runs; }, {.history = 0});
    for (int key = 0; key < timers; ++key)
      jobs.at(std::to_string(key % kinds), std::to_string(key), WallTime(key * 1us));
    hundreds_of_steps = 0;
    jobs.start();
    sim.advance(1s);
    CHECK(runs == timers);
    return hundreds_of_steps.load();
  };
  const std::int64_t among_two = steps_among(2);
  CHECK(steps_among(1000) < 2 * among_two);
}

// Calls `observe` before SQLite writes to any file.
class WriteWatch {
 public:
  explicit WriteWatch(std::function<void(int)> observe) {
    if (vfs_->xGetSystemCall(vfs_, name_) == nullptr) name_ = "pwrite";
    REQUIRE(bool(vfs_->xGetSystemCall(vfs_, name_) != nullptr));
    observe_ = std::move(observe);
    vfs_->xSetSystemCall(vfs_, name_, reinterpret_cast<sqlite3_syscall_ptr>(&write));
  }
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch() { vfs_->xSetSystemCall(vfs_, name_, nullptr); }

 private:
  static ssize_t write(int file, const void* bytes, std::size_t size, off64_t offset) {
    observe_(file);
    return ::pwrite64(file, bytes, size, offset);
  }

  static inline std::function<void(int)> observe_;
  sqlite3_vfs* const vfs_ = sqlite3_vfs_find(nullptr);
  const char* name_ = "pwrite64";
};

// Before SQLite 3.51.3, a checkpoint that races with a commit can lose that commit.
TEST_CASE("no other connection can write during a checkpoint") {
  const TemporaryFolder folder;
  const std::string path = folder / "jobs.db";
  Sim sim;
  Jobs jobs(sim, Store(path));
  const SqliteClient rival(path);
  rival.run("pragma busy_timeout = 0; select count(*) from horolog_jobs");
  int pages = 0;
  int unguarded = 0;
  const WriteWatch watch([&](int file) {
    if (!std::filesystem::equivalent("/proc/self/fd/" + std::to_string(file), path)) return;
    ++pages;
    if (sqlite3_exec(rival.handle(), "begin immediate; rollback", nullptr, nullptr, nullptr) == SQLITE_OK)
      ++unguarded;
  });
  for (int key = 0; key < 200 && pages == 0; ++key)
    jobs.after("k", std::to_string(key), 1h, std::string(250'000, 'x'));
  CHECK(pages > 0);
  CHECK(unguarded == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace horolog::test
