#include "durable/schedules.hpp"

#include <cstdlib>
#include <filesystem>

#include "durable/occurrences.hpp"
#include "durable/text.hpp"

namespace horolog::durable::detail {
namespace {

struct StoredSchedule {
  Micros now = 0;
  std::optional<std::int64_t> version;  // nothing if there is no row
  std::string expression;
  std::string zone;
  Micros jitter = 0;
  std::int64_t revision = 0;
  std::optional<Micros> next_due;
  bool paused = false;
  bool removed = false;  // while it was running
};

StoredSchedule read_schedule(Core& core, std::string_view name) {
  Rows rows = core.backend->read(
      core.clock,
      {"select $now, jobs.version, expression, zone, jitter, revision, next_due, paused, cancelled "
       "from horolog.format left join horolog.jobs as jobs on kind = $1 and key = ''",
       {name}});
  Row& row = rows.at(0);
  return {row.integer(), row.optional(), row.text(),    row.text(),   row.integer(),
          row.integer(), row.optional(), row.boolean(), row.boolean()};
}

// Empty if it has none, as when /etc/localtime is a copy.
std::string name_of_local_zone() {
  namespace fs = std::filesystem;
  const char* const variable = std::getenv("TZ");
  std::string name = variable != nullptr ? one_line(variable) : "localtime";
  if (name.starts_with(':')) name.erase(0, 1);
  if (name == "localtime") name = "/etc/localtime";
  if (!name.starts_with('/')) return name.empty() ? "UTC" : name;

  std::error_code error;
  if (!fs::exists(fs::symlink_status(name, error))) return "UTC";
  if (fs::is_symlink(name, error)) name = fs::read_symlink(name, error).string();
  constexpr std::string_view database = "zoneinfo/";
  const std::size_t at = name.rfind(database);
  return at != std::string::npos ? name.substr(at + database.size()) : "";
}

struct Definition {
  std::string expression;
  std::string zone;
};

// TZ may hold a POSIX rule in place of a name, and only a prefix takes one.
Definition in_local_zone(const std::string& expression, const std::string& name) {
  try {
    static_cast<void>(cron::Schedule::parse(expression, name));
    return {expression, name};
  } catch (const cron::ParseError&) {
    return {"CRON_TZ=" + name + ' ' + expression, name};
  }
}

// A name can mislead, as when a container has its host's zone mounted over the file of UTC.
bool keeps_the_same_time(const cron::Schedule& one, const cron::Schedule& other, WallTime now) {
  for (std::chrono::days ahead(0); ahead < std::chrono::years(1); ahead += std::chrono::days(30)) {
    if (one.utc_offset(now + ahead) != other.utc_offset(now + ahead)) return false;
  }
  return true;
}

Definition definition_of(const Core& core, const cron::Schedule& schedule) {
  const std::string expression = one_line(schedule.expression());
  if (!schedule.zone().empty()) return {expression, std::string(schedule.zone())};
  if (schedule.period()) return {expression, "UTC"};
  if (core.backend->traits.in_memory) return {expression, ""};  // no other machine can claim it

  constexpr std::string_view has_no_name =
      "the local time zone has no name that other machines would know, so name the schedule's zone or set TZ";
  const std::string name = name_of_local_zone();
  require(!name.empty(), has_no_name);
  Definition named = in_local_zone(expression, name);
  require(keeps_the_same_time(schedule, cron::Schedule::parse(named.expression, name), core.clock.wall_now()),
          has_no_name);
  return named;
}

// FNV-1a and a final mix, since std::hash may differ between replicas.
Micros jitter_for(std::string_view name, Duration most) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char each : name) hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001B3;
  hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15;
  const auto span = static_cast<std::uint64_t>(floor_micros(most.nanos()));
  return span == 0 ? 0 : static_cast<Micros>((hash ^ (hash >> 32)) % span);
}

// Waiting for what a wrong clock wrote could take years. As for a cron::Job, a smaller step back is waited
// out.
bool was_written_far_ahead(const StoredSchedule& stored, const cron::Schedule& schedule) {
  constexpr Micros large_step = ceil_micros(Duration(std::chrono::hours(3)).nanos());
  const std::optional<Micros> latest = occurrence_after(schedule, stored.now + large_step);
  return stored.next_due && latest && *stored.next_due > *latest;
}

}  // namespace

bool define_schedule(Core& core, std::string_view name, const cron::Schedule& schedule,
                     const ScheduleOptions& options) {
  const auto [expression, zone] = definition_of(core, schedule);
  const cron::Schedule as_others_read_it = cron::Schedule::parse(expression, zone);
  const Micros jitter = jitter_for(name, options.jitter);
  for (;;) {
    const StoredSchedule stored = read_schedule(core, name);
    const bool exists = stored.version && !stored.removed;
    if (exists && stored.revision > options.revision) return false;
    const bool keeps_its_place = exists && lower_case(stored.expression) == lower_case(expression) &&
                                 stored.zone == zone && !was_written_far_ahead(stored, as_others_read_it);
    if (keeps_its_place && stored.jitter == jitter && stored.revision == options.revision) return true;

    const auto next_due = keeps_its_place ? stored.next_due : occurrence_after(as_others_read_it, stored.now);
    // Versions begin at the time, so that a row which is removed and made again does not repeat one.
    const std::string_view sql =
        stored.version
            ? "update horolog.jobs set expression = $2, zone = $3, jitter = $4, revision = $5, next_due = "
              "$6, "
              "  wake = case when due is null then $6 + $4 else wake end, cancelled = false, version = "
              "version + 1 "
              "where kind = $1 and key = '' and version = $7 returning 1"
            : "insert into horolog.jobs (kind, key, expression, zone, jitter, revision, next_due, wake, "
              "version) "
              "values ($1, '', $2, $3, $4, $5, $6, $6 + $4, $7) on conflict do nothing returning 1";
    const Statement write{
        sql,
        {name, expression, zone, jitter, options.revision, next_due, stored.version.value_or(stored.now)}};
    if (!core.backend->write(core.clock, {write}).empty()) return true;
  }
}

bool resume_schedule(Core& core, std::string_view name) {
  for (;;) {
    const StoredSchedule stored = read_schedule(core, name);
    if (!stored.paused) return false;
    std::optional<Micros> next_due = stored.next_due;
    if (const Micros limit = stored.now - stored.jitter; next_due && *next_due <= limit) {
      next_due = occurrences(cron::Schedule::parse(stored.expression, stored.zone), *next_due, limit).next;
    }
    const Statement write{
        "update horolog.jobs set paused = false, next_due = $3, version = version + 1, "
        "  wake = case when due is null then $3 + jitter else wake end "
        "where kind = $1 and key = '' and version = $2 returning 1",
        {name, stored.version, next_due}};
    if (!core.backend->write(core.clock, {write}).empty()) return true;
  }
}

}  // namespace horolog::durable::detail
