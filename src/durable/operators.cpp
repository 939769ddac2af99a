// The calls of Jobs that are for operators.

#include <horolog/durable/jobs.hpp>

#include "durable/schedules.hpp"
#include "durable/text.hpp"

namespace horolog::durable {
namespace {

using detail::Row;
using detail::Statement;

// As the values of State.
constexpr std::string_view state_column =
    "case when failure <> 0 then 3 when paused then 2 when lease is not null then 1 else 0 end";

// A select whose conditions are optional.
class Select {
 public:
  explicit Select(const std::string& start) : sql_(start + " where true") {}

  void add(std::string_view sql, detail::Parameter parameter) {
    parameters_.push_back(parameter);
    sql_ += ' ' + std::string(sql) + " $" + std::to_string(parameters_.size());
  }

  void match(const std::optional<std::string>& kind, const std::optional<std::string>& key) {
    if (kind) detail::check_kind(*kind);
    if (key && !key->empty()) detail::check_key(*key);
    if (kind) add("and kind =", *kind);
    if (key) add("and key =", *key);
  }

  [[nodiscard]] detail::Rows read(const detail::Core& core) const {
    return core.backend->read(core.clock, {sql_, parameters_});
  }

 private:
  std::string sql_;
  std::vector<detail::Parameter> parameters_;
};

std::optional<WallTime> optional_time(std::optional<detail::Micros> time) {
  return time ? std::optional(detail::wall_time_of(*time)) : std::nullopt;
}

// Each statement takes the kind and the key. Returns whether any gave a row.
template <class... Sql>
bool change_job(const detail::Core& core, std::string_view kind, std::string_view key, const Sql&... sql) {
  detail::check_kind(kind);
  if (!key.empty()) detail::check_key(key);
  const bool changed = !core.backend->write(core.clock, {Statement{sql, {kind, key}}...}).empty();
  if (changed) core.backend->hint(kind);
  return changed;
}

}  // namespace

std::vector<JobInfo> Jobs::list(const ListFilter& filter) const {
  Select select(
      "select kind, key, " + std::string(state_column) +
      ", coalesce(due, next_due), "
      "  case when paused then null when lease is null then wake else next_due + coalesce(jitter, 0) end, "
      "  attempt, error, length(payload), expression, zone, revision "
      "from horolog.jobs");
  select.match(filter.kind, filter.key);
  if (filter.state)
    select.add("and " + std::string(state_column) + " =", static_cast<std::int64_t>(*filter.state));
  select.add("order by kind, key, failure limit", detail::to_bigint(filter.limit));
  select.add("offset", detail::to_bigint(filter.offset));

  std::vector<JobInfo> jobs;
  for (Row& row : select.read(*core_)) {
    JobInfo& job = jobs.emplace_back(JobInfo{.kind = row.text(),
                                             .key = row.text(),
                                             .state = static_cast<State>(row.integer()),
                                             .due = optional_time(row.optional()),
                                             .next = optional_time(row.optional()),
                                             .attempts = row.integer(),
                                             .error = row.text(),
                                             .payload_size = static_cast<std::size_t>(row.integer()),
                                             .expression = row.text(),
                                             .zone = row.text(),
                                             .revision = row.integer()});
    job.handled = core_->registry.find(job.kind, job.key.empty()) != nullptr;
  }
  return jobs;
}

std::vector<KindInfo> Jobs::kinds() const {
  const std::string sql =
      "select kind, count(*) filter (where state = 0), count(*) filter (where state = 1), "
      "  count(*) filter (where state = 2), count(*) filter (where state = 3) "
      "from (select kind, " +
      std::string(state_column) + " as state from horolog.jobs) as jobs group by kind order by kind";
  std::vector<KindInfo> kinds;
  for (Row& row : core_->backend->read(core_->clock, {sql})) {
    KindInfo& kind = kinds.emplace_back(
        KindInfo{row.text(), false, row.integer(), row.integer(), row.integer(), row.integer()});
    kind.handled = core_->registry.has(kind.kind);
  }
  return kinds;
}

std::vector<Record> Jobs::history(const HistoryFilter& filter) const {
  Select select(
      "select kind, key, outcome, due, started, ended, attempt, missed, fence, error from horolog.history");
  select.match(filter.kind, filter.key);
  select.add("order by id desc limit", detail::to_bigint(filter.limit));

  std::vector<Record> records;
  for (Row& row : select.read(*core_)) {
    records.push_back({.kind = row.text(),
                       .key = row.text(),
                       .outcome = detail::outcome_named(row.text()),
                       .due = detail::wall_time_of(row.integer()),
                       .started = detail::wall_time_of(row.integer()),
                       .ended = detail::wall_time_of(row.integer()),
                       .attempt = row.integer(),
                       .missed = row.integer(),
                       .fence = row.integer(),
                       .error = row.text()});
  }
  return records;
}

bool Jobs::run_now(std::string_view kind, std::string_view key) {
  return change_job(
      *core_, kind, key,
      "update horolog.jobs set due = case when due < $now then due else $now end, "
      "  wake = case when wake < $now then wake else $now end, version = version + 1 "
      "where kind = $1 and key = $2 and failure = 0 and lease is null and not paused returning 1");
}

// If a key has failed several times, the oldest goes first. If it is in use, the lowest `failure` is 0.
bool Jobs::retry(std::string_view kind, std::string_view key) {
  return change_job(
      *core_, kind, key,
      key.empty() ? "update horolog.jobs set due = failed_due, wake = $now, failed_due = null, error = null, "
                    "  version = version + 1 "
                    "where kind = $1 and key = $2 and failed_due is not null and due is null returning 1"
                  : "update horolog.jobs set failure = 0, attempt = 0, wake = $now, error = null "
                    "where kind = $1 and key = $2 and failure <> 0 "
                    "  and failure = (select min(failure) from horolog.jobs where kind = $1 and key = $2) "
                    "returning 1");
}

bool Jobs::pause(std::string_view kind, std::string_view key) {
  return change_job(*core_, kind, key,
                    "update horolog.jobs set paused = true, version = version + 1 "
                    "where kind = $1 and key = $2 and failure = 0 and not paused returning 1");
}

bool Jobs::resume(std::string_view kind, std::string_view key) {
  if (!key.empty()) {
    return change_job(
        *core_, kind, key,
        "update horolog.jobs set paused = false where kind = $1 and key = $2 and paused returning 1");
  }
  detail::check_kind(kind);
  const bool was_paused = detail::resume_schedule(*core_, kind);
  if (was_paused) core_->backend->hint(kind);
  return was_paused;
}

bool Jobs::remove(std::string_view kind, std::string_view key) {
  return change_job(
      *core_, kind, key,
      "update horolog.jobs set cancelled = true, paused = false, next_due = null, next_payload = null, "
      "  version = version + 1 "
      "where kind = $1 and key = $2 returning 1",
      "delete from horolog.jobs "
      "where kind = $1 and key = $2 and cancelled and (lease is null or lease <= $now)",
      "delete from horolog.history where kind = $1 and key = $2 and key = ''");
}

}  // namespace horolog::durable
