#include "durable/sqlite/writes.hpp"

#include <map>

namespace horolog::durable::detail::sqlite {
namespace {

std::int64_t next_fence(Connection& connection) {
  return connection.run("update horolog.format set last_fence = last_fence + 1 returning last_fence")
      .at(0)
      .integer();
}

bool cancel_timer(Connection& connection, const Change& change) {
  const std::initializer_list<Parameter> timer{change.kind, change.key};
  const bool prevented =
      connection.changes(
          "delete from horolog.jobs where kind = $1 and key = $2 and failure = 0 and lease is null", timer) ||
      connection.changes(
          "update horolog.jobs set next_due = null, next_payload = null "
          "where kind = $1 and key = $2 and failure = 0 and next_due is not null",
          timer);
  connection.run("update horolog.jobs set cancelled = true where kind = $1 and key = $2 and failure = 0",
                 timer);
  return prevented;
}

void prepare_retry(Connection& connection, std::int64_t row, const Ending& ending) {
  const bool backs_off = ending.outcome == Outcome::failed || ending.outcome == Outcome::timed_out;
  const bool is_refunded = !ending.outcome || ending.outcome == Outcome::interrupted;
  connection.run(
      "update horolog.jobs set fence = null, lease = null, version = version + 1, wake = coalesce($now + $2, "
      "wake), "
      "  attempt = attempt - $3, error = coalesce(nullif($4, ''), error) "
      "where rowid = $1",
      {row, backs_off ? ending.retry_in : std::nullopt, std::int64_t{is_refunded}, ending.error});
}

void close_occurrence(Connection& connection, std::int64_t row, const Ending& ending) {
  connection.run(
      "update horolog.jobs set fence = null, lease = null, version = version + 1, due = null, attempt = 0, "
      "  missed = 0, wake = next_due + jitter, ended = case when $2 then ended else $3 end, "
      "  error = case when $4 then $5 end, failed_due = case when $4 then due end "
      "where rowid = $1",
      {row, std::int64_t{ending.only_if_lapsed}, ending.ended, std::int64_t{ending.outcome != Outcome::done},
       ending.error});
}

// The timer that waited behind it, if there is one, takes over its key.
void close_timer(Connection& connection, std::int64_t row, const Ending& ending, bool has_failed,
                 bool has_successor) {
  if (has_failed || has_successor) {
    connection.run("update horolog.jobs set failure = fence where rowid = $1", {row});
  }
  if (has_successor) {
    connection.run(
        "insert into horolog.jobs (kind, key, due, wake, paused, payload) "
        "select kind, key, next_due, next_due, paused, coalesce(next_payload, payload) "
        "from horolog.jobs where rowid = $1",
        {row});
  }
  if (has_failed) {
    connection.run(
        "update horolog.jobs set fence = null, lease = null, wake = null, paused = false, next_due = null, "
        "  next_payload = null, error = $2 "
        "where rowid = $1",
        {row, ending.error});
  } else {
    connection.run("delete from horolog.jobs where rowid = $1", {row});
  }
}

Answer end_run(Connection& connection, const Ending& ending) {
  Rows rows = connection.run(
      "select rowid, cancelled, next_due is not null from horolog.jobs "
      "where kind = $1 and key = $2 and failure = 0 and fence = $3 and (not $4 or lease <= $now)",
      {ending.lease.kind, ending.lease.key, ending.lease.fence, std::int64_t{ending.only_if_lapsed}});
  if (rows.empty()) return row_has_changed;
  const std::int64_t row = rows[0].integer();
  const bool cancelled = rows[0].boolean();
  const bool has_successor = rows[0].boolean();

  if (ending.history > 0) {
    connection.run(
        "insert into horolog.history (kind, key, outcome, due, started, ended, attempt, missed, fence, "
        "error) "
        "select kind, key, $2, due, $3, $4, attempt, missed, fence, nullif($5, '') "
        "from horolog.jobs where rowid = $1",
        {row, name_of(*ending.outcome), ending.started, ending.ended, ending.error});
  }
  if (!ending.outcome || (ending.retry_in && !cancelled)) {
    prepare_retry(connection, row, ending);
  } else if (!ending.lease.key.empty()) {
    close_timer(connection, row, ending, ending.outcome != Outcome::done && !cancelled, has_successor);
  } else if (cancelled) {
    connection.run("delete from horolog.jobs where rowid = $1", {row});
    connection.run("delete from horolog.history where kind = $1 and key = ''", {ending.lease.kind});
  } else {
    close_occurrence(connection, row, ending);
  }
  return 1;
}

Answer take_schedule(Connection& connection, const Take& take, Micros lease) {
  if (!connection.changes("update horolog.jobs set version = version + 1, next_due = $3, "
                          "  wake = case when due is null and $4 <> '' then $3 + jitter else wake end "
                          "where kind = $1 and key = '' and version = $2",
                          {take.name, take.version, take.next_due, take.why_skipped})) {
    return row_has_changed;
  }
  if (take.why_skipped.empty()) {
    const std::int64_t fence = next_fence(connection);
    connection.run(
        "update horolog.jobs set due = $2, missed = $3, attempt = attempt + 1, fence = $4, lease = $now + $5 "
        "where kind = $1 and key = ''",
        {take.name, take.due, take.missed, fence, lease});
    return fence;
  }
  if (take.history > 0) {
    connection.run(
        "insert into horolog.history (kind, key, outcome, due, started, ended, attempt, missed, fence, "
        "error) "
        "values ($1, '', 'skipped', $2, $now, $now, 0, $3, 0, $4)",
        {take.name, take.due, take.missed, take.why_skipped});
  }
  return 1;
}

void trim_history(Connection& connection, const Request& request) {
  std::map<std::string_view, std::int64_t> limits;
  for (const Ending& ending : request.endings) {
    if (ending.history > 0) limits[ending.lease.kind] = ending.history;
  }
  for (const Take& take : request.takes) {
    if (take.history > 0) limits[take.name] = take.history;
  }
  for (const auto& [kind, limit] : limits) {
    if (limit == to_bigint(SIZE_MAX)) continue;  // it would read every record to find none
    connection.run(
        "delete from horolog.history where kind = $1 "
        "and id <= (select id from horolog.history where kind = $1 order by id desc limit 1 offset $2)",
        {kind, limit});
  }
}

}  // namespace

bool apply_change(Connection& connection, const Change& change, Micros due) {
  if (change.action == Change::Action::cancel) return cancel_timer(connection, change);
  if (change.action == Change::Action::schedule) {
    return connection.changes(
        "insert into horolog.jobs (kind, key, due, wake, payload) values ($1, $2, $3, $3, $4) "
        "on conflict (kind, key, failure) do update set next_due = $3, next_payload = $4 "
        "where lease is not null and next_due is null",
        {change.kind, change.key, due, Blob{change.payload}});
  }
  const std::initializer_list<Parameter> timer{change.kind, change.key, due};
  return connection.changes(
             "update horolog.jobs set due = $3, wake = $3, cancelled = false "
             "where kind = $1 and key = $2 and failure = 0 and lease is null and next_due is null",
             timer) ||
         connection.changes(
             "update horolog.jobs set next_due = $3 where kind = $1 and key = $2 and failure = 0", timer);
}

void apply_writes(Connection& connection, const Request& request, Reply& reply) {
  for (const Ending& ending : request.endings) reply.endings.push_back(end_run(connection, ending));
  for (const Lease& lease : request.renewals) {
    const bool renewed = connection.changes(
        "update horolog.jobs set lease = $now + $4 where kind = $1 and key = $2 and failure = 0 and fence = "
        "$3",
        {lease.kind, lease.key, lease.fence, request.lease});
    reply.renewals.push_back(renewed ? 1 : row_has_changed);
  }
  for (const Take& take : request.takes)
    reply.takes.push_back(take_schedule(connection, take, request.lease));
  trim_history(connection, request);
}

void claim_timers(Connection& connection, std::span<const std::int64_t> rows, Micros lease, Reply& reply) {
  if (rows.empty()) return;
  const std::int64_t fence = next_fence(connection);
  const std::string select =
      "select " + std::string(Job::columns) + ", false from horolog.jobs where rowid = $1";
  for (const std::int64_t row : rows) {
    connection.run(
        "update horolog.jobs set attempt = attempt + 1, fence = $2, lease = $now + $3 where rowid = $1",
        {row, fence, lease});
    reply.found.push_back(Job::from(std::move(connection.run(select, {row}).at(0))));
  }
}

}  // namespace horolog::durable::detail::sqlite
