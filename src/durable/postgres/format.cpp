#include "durable/postgres/format.hpp"

#include <array>

#include "durable/backend.hpp"

namespace horolog::durable::detail::postgres {
namespace {

// Step n leads from version n to the next. One that has been released never changes.
// The build joins the files of SQL in this folder into one string for each step.
constexpr std::array<std::string_view, format_version> migrations{
#include "format_1.sql.inc"
};

// Returns 0 if there is no store yet.
std::int64_t stored_version(Connection& connection, const Address& address) {
  Rows rows = connection.run(
      {"select current_setting('server_version_num')::integer, current_setting('server_encoding'), "
       "  current_setting('transaction_read_only')::boolean, "
       "  (select count(*) from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = "
       "c.relnamespace "
       "   where nspname = 'horolog'), "
       "  exists (select from pg_catalog.pg_attribute a join pg_catalog.pg_class c on c.oid = a.attrelid "
       "          join pg_catalog.pg_namespace n on n.oid = c.relnamespace "
       "          where nspname = 'horolog' and relname = 'format' and attname = 'version')"});
  Row& row = rows.at(0);
  const auto refuse = [&](Cause cause, const std::string& text) {
    throw store_error(cause, address.name, text);
  };
  if (row.integer() < 140000) refuse(Cause::other, "the server must be PostgreSQL 14 or later");
  if (const std::string encoding = row.text(); encoding != "UTF8" && encoding != "SQL_ASCII") {
    refuse(Cause::other,
           "the database's encoding is " + encoding + ", which cannot hold every key; use UTF8");
  }
  if (row.boolean()) refuse(Cause::read_only, "the server is read-only, as a standby is");
  if (row.integer() == 0) return 0;

  std::int64_t version = 0;
  if (row.boolean()) {
    for (Row& format : connection.run({"select version from horolog.format"})) version = format.integer();
  }
  if (version <= 0)
    refuse(Cause::foreign, "it has a schema named horolog, but the tables in that are not ours");
  return version;
}

// Another process may have come first, so the step looks again once it has the lock.
void migrate_from(Connection& connection, std::int64_t version) {
  const std::string is_still_needed =
      version == 0 ? "not exists (select from pg_catalog.pg_tables where schemaname = 'horolog')"
                   : "(select version from horolog.format) = " + std::to_string(version);
  const std::string step = "do $step$ begin if " + is_still_needed + " then execute $script$" +
                           std::string(migrations.at(static_cast<std::size_t>(version))) +
                           "$script$; end if; end $step$";
  connection.transact(
      std::array{Statement{"select pg_advisory_xact_lock(x'686f726f6c6f67'::bigint)"},  // "horolog"
                 Statement{step}});
}

}  // namespace

void prepare_format(Connection& connection, const Address& address, const StoreOptions& options) {
  std::int64_t version = stored_version(connection, address);
  if (version == 0 && !options.create)
    throw store_error(Cause::bad_location, address.name, "there is no store in it");
  for (; version < format_version; ++version) migrate_from(connection, version);
  check_format(address.name, version);
}

std::int64_t checked_identity(Connection& connection, const Address& address) {
  Rows rows = connection.run({"select version, identity from horolog.format"});
  check_format(address.name, rows.empty() ? 0 : rows[0].integer());
  return rows[0].integer();
}

}  // namespace horolog::durable::detail::postgres
