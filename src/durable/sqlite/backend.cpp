// The SQLite store: one connection, which threads use in turn.

#include "durable/backend.hpp"

#include <condition_variable>
#include <filesystem>
#include <thread>

#include "durable/sqlite/format.hpp"
#include "durable/sqlite/look.hpp"
#include "durable/sqlite/writes.hpp"
#include "durable/text.hpp"

namespace horolog::durable::detail {
namespace sqlite {
namespace {

// First come, first served. With a std::mutex, a thread that adds timers in a loop could hold off the
// heartbeats.
class FairMutex {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    const std::uint64_t ticket = issued_++;
    turn_.wait(guard, [&] { return served_ == ticket; });
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    ++served_;
    turn_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable turn_;
  std::uint64_t issued_ = 0;  // guarded by mutex_
  std::uint64_t served_ = 0;  // guarded by mutex_
};

// Waits for another connection's lock. SQLite's own handler soon tries only ten times a second, and a process
// that writes without pause then keeps it out for long enough to cost a lease.
class BusyHandler {
 public:
  explicit BusyHandler(Duration timeout) noexcept : timeout_(timeout) {}

  void serve(sqlite3* handle) noexcept {
    sqlite3_busy_handler(
        handle,
        [](void* self, int tries) { return static_cast<BusyHandler*>(self)->wait(tries == 0) ? 1 : 0; },
        this);
  }

 private:
  bool wait(bool is_first) noexcept {
    const auto now = std::chrono::steady_clock::now();
    if (is_first) since_ = now;
    if (now - since_ >= timeout_.get()) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    return true;
  }

  const Duration timeout_;
  std::chrono::steady_clock::time_point since_;
};

using Handle = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;

Backend::Traits traits_of(const std::string& path) {
  // No hint comes of another connection's commit, and it is to be seen within a second.
  constexpr Duration poll = std::chrono::milliseconds(500);
  const bool in_memory = path == ":memory:";
  return {.name = "SQLite store " + path, .in_memory = in_memory, .poll = in_memory ? never : poll.nanos()};
}

Handle open_file(const std::string& path, const Backend::Traits& traits, const StoreOptions& options) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  // SQLite would take a file of one byte for an empty one, and overwrite it.
  if (!traits.in_memory && fs::file_size(path, unknown) == 1) {
    throw store_error(Cause::foreign, traits.name, "file is not a database");
  }
  sqlite3* opened = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | (options.create ? SQLITE_OPEN_CREATE : 0) | SQLITE_OPEN_NOMUTEX;
  const int result = sqlite3_open_v2(path.c_str(), &opened, flags, nullptr);
  Handle handle(opened, sqlite3_close_v2);
  // When it cannot create the file SQLite tries to read it, and reports only that it is not there.
  if (result != SQLITE_OK && options.create && !fs::exists(path, unknown) &&
      fs::is_directory(fs::absolute(path, unknown).parent_path(), unknown)) {
    throw store_error(Cause::read_only, traits.name, "the file cannot be created in that folder");
  }
  if (result != SQLITE_OK) throw Connection(opened, traits.name).error();
  return handle;
}

Micros due_of(const Change& change, const Scheduler& clock) {
  return ceil_micros(change.from_now ? deadline_after(wall_now(clock), change.time) : change.time);
}

class SqliteBackend final : public Backend {
 public:
  SqliteBackend(const std::string& path, const StoreOptions& options)
      : Backend(traits_of(path)),
        busy_handler_(options.timeout),
        handle_(open_file(path, traits, options)),
        connection_(handle_.get(), traits.name) {
    busy_handler_.serve(handle_.get());
    prepare_format(connection_, options);
    identity_ = checked_identity(connection_);
  }

  Rows read(const Scheduler& clock, const Statement& statement) override {
    const std::lock_guard lock(mutex_);
    Rows rows;
    transact(clock, Transaction::Mode::read, [&] { rows = connection_.run(statement); });
    return rows;
  }

  Rows write(const Scheduler& clock, std::initializer_list<Statement> statements) override {
    const std::lock_guard lock(mutex_);
    Rows rows;
    transact(clock, Transaction::Mode::write, [&] {
      for (const Statement& statement : statements) {
        for (Row& row : connection_.run(statement)) rows.push_back(std::move(row));
      }
    });
    return rows;
  }

  std::optional<Micros> change(const Scheduler& clock, CallersConnection through,
                               const Change& change) override {
    require(!std::holds_alternative<pg_conn*>(through),
            "a SQLite store cannot join a PostgreSQL transaction");
    const Micros due = due_of(change, clock);
    bool changed = false;
    if (sqlite3* const* const callers = std::get_if<sqlite3*>(&through)) {
      changed = change_through(*callers, change, due);
    } else {
      const std::lock_guard lock(mutex_);
      transact(clock, Transaction::Mode::write, [&] { changed = apply_change(connection_, change, due); });
    }
    return changed ? std::optional(due) : std::nullopt;
  }

  Reply exchange(const Scheduler& clock, const Request& request) override {
    const std::lock_guard lock(mutex_);
    Reply reply;
    bool must_write = !request.endings.empty() || !request.renewals.empty() || !request.takes.empty();
    if (!must_write) {
      transact(clock, Transaction::Mode::read,
               [&] { must_write = !look(connection_, request, reply).empty(); });
    }
    if (must_write) {
      reply = {};
      transact(clock, Transaction::Mode::write, [&] {
        apply_writes(connection_, request, reply);
        claim_timers(connection_, look(connection_, request, reply), request.lease, reply);
      });
    }
    reply.now = connection_.now;
    return reply;
  }

 private:
  template <class Body>
  void transact(const Scheduler& clock, Transaction::Mode mode, const Body& body) {
    Transaction transaction(connection_, mode);
    checked_identity(connection_);
    connection_.now = floor_micros(wall_now(clock));
    body();
    transaction.commit();
  }

  // It writes before it reads, since SQLite does not wait for the write lock in a transaction that has read.
  bool change_through(sqlite3* callers, const Change& change, Micros due) const {
    if (sqlite3_table_column_metadata(callers, nullptr, "horolog_jobs", nullptr, nullptr, nullptr, nullptr,
                                      nullptr, nullptr) == SQLITE_ERROR) {
      throw not_the_stores_connection(traits.name);
    }
    Connection connection(callers, traits.name);
    const sqlite3_int64 callers_row = sqlite3_last_insert_rowid(callers);
    const bool is_in_transaction = sqlite3_get_autocommit(callers) == 0;
    Transaction transaction(connection,
                            is_in_transaction ? Transaction::Mode::nested : Transaction::Mode::write);
    const bool changed = apply_change(connection, change, due);
    sqlite3_set_last_insert_rowid(callers, callers_row);
    if (checked_identity(connection) != identity_) throw not_the_stores_connection(traits.name);
    transaction.commit();
    return changed;
  }

  BusyHandler busy_handler_;  // guarded by mutex_
  const Handle handle_;
  std::int64_t identity_ = 0;
  FairMutex mutex_;
  Connection connection_;  // guarded by mutex_
};

}  // namespace
}  // namespace sqlite

std::shared_ptr<Backend> open_sqlite(const std::string& path, const StoreOptions& options) {
  return std::make_shared<sqlite::SqliteBackend>(path, options);
}

}  // namespace horolog::durable::detail
