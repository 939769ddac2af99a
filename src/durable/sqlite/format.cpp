#include "durable/sqlite/format.hpp"

#include <array>
#include <chrono>

#include "durable/backend.hpp"

namespace horolog::durable::detail::sqlite {
namespace {

// Step n leads from version n to the next. One that has been released never changes.
constexpr std::array<const char*, format_version> migrations{R"(
create table horolog_format (
  version integer not null,
  identity integer not null,
  last_fence integer not null
);
insert into horolog_format values (1, random(), 0);

create table horolog_jobs (
  kind text not null,
  key text not null,
  failure integer not null default 0,
  due integer,
  wake integer,
  attempt integer not null default 0,
  missed integer not null default 0,
  fence integer,
  lease integer,
  paused integer not null default 0,
  cancelled integer not null default 0,
  next_due integer,
  expression text,
  zone text,
  jitter integer,
  revision integer,
  version integer,
  ended integer,
  failed_due integer,
  error text,
  payload blob,
  next_payload blob,
  primary key (kind, key, failure)
);
create index horolog_timers_by_wake on horolog_jobs (kind, wake) where key <> '' and failure = 0 and not paused;
create index horolog_schedules_by_wake on horolog_jobs (wake) where key = '' and not paused;

create table horolog_history (
  id integer primary key,
  kind text not null,
  key text not null,
  outcome text not null,
  due integer not null,
  started integer not null,
  ended integer not null,
  attempt integer not null,
  missed integer not null,
  fence integer not null,
  error text
);
create index horolog_history_by_kind on horolog_history (kind, id);
)"};

struct Contents {
  std::int64_t version = 0;
  bool has_other_tables = false;
};

Contents inspect(Connection& connection, const StoreOptions& options) {
  const auto refuse = [&](Cause cause, const char* text) {
    throw store_error(cause, connection.store_name(), text);
  };
  Row counts = connection
                   .run(
                       "select count(*) filter (where tbl_name glob 'horolog_*'), count(*), "
                       "  (select count(*) from pragma_table_info('horolog_format') where name = 'version') "
                       "from sqlite_master where name not glob 'sqlite_*'")
                   .at(0);
  const std::int64_t ours = counts.integer();
  Contents contents{.has_other_tables = counts.integer() > ours};
  if (counts.boolean()) {
    for (Row& row : connection.run("select version from horolog.format")) contents.version = row.integer();
  }
  if (contents.version > format_version) check_format(connection.store_name(), contents.version);
  if (contents.version > 0) return contents;

  if (ours != 0)
    refuse(Cause::foreign, "it has tables whose names begin with horolog_, but they are not ours");
  if (contents.has_other_tables && !options.shared) {
    refuse(Cause::foreign,
           "it is another program's database; StoreOptions::shared would add our tables to it");
  }
  if (!options.create) refuse(Cause::bad_location, "there is no store in it");
  return contents;
}

// SQLite does not wait for the lock that this needs, as it does for others.
void use_write_ahead_log(Connection& connection, Duration timeout) {
  constexpr std::chrono::milliseconds pause(10);
  for (auto left = timeout.get();; left -= pause) {
    const int result =
        sqlite3_exec(connection.handle(), "pragma journal_mode = wal", nullptr, nullptr, nullptr);
    if (result == SQLITE_OK) return;
    if (result != SQLITE_BUSY || left < pause) throw connection.error();
    sqlite3_sleep(static_cast<int>(pause.count()));
  }
}

}  // namespace

void prepare_format(Connection& connection, const StoreOptions& options) {
  if (sqlite3_db_readonly(connection.handle(), "main") != 0) {
    throw store_error(Cause::read_only, connection.store_name(), "the file is read-only");
  }
  Contents contents = inspect(connection, options);
  // Less than this can lose a commit to a power cut, in one journal mode or another.
  connection.run_script("pragma synchronous = extra; pragma fullfsync = on");
  if (contents.version < format_version) {
    Transaction transaction(connection, Transaction::Mode::write);
    contents = inspect(connection, options);  // another process may have come first
    for (auto step = static_cast<std::size_t>(contents.version); step < migrations.size(); ++step) {
      connection.run_script(migrations[step]);
    }
    transaction.commit();
  }
  checked_identity(connection);
  // The journal mode belongs to the whole file, so in a shared one it is its owner's choice.
  if (!options.shared && !contents.has_other_tables) use_write_ahead_log(connection, options.timeout);
}

std::int64_t checked_identity(Connection& connection) {
  Rows rows = connection.run("select version, identity from horolog.format");
  check_format(connection.store_name(), rows.empty() ? 0 : rows[0].integer());
  return rows[0].integer();
}

}  // namespace horolog::durable::detail::sqlite
