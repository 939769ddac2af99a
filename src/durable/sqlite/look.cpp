#include "durable/sqlite/look.hpp"

#include <algorithm>
#include <array>

namespace horolog::durable::detail::sqlite {
namespace {

struct Candidate {
  Micros wake = 0;
  std::int64_t row = 0;
  bool is_claimable = false;  // or else it is a schedule, or has lapsed
  bool needs_a_free_thread = false;

  friend auto operator<=>(const Candidate&, const Candidate&) = default;
};

class Survey {
 public:
  Survey(Connection& connection, const Request& request, Reply& reply)
      : connection_(connection), request_(request), reply_(reply) {}

  void add_schedules() {
    const std::vector<std::string>& names = request_.repertoire->schedules;
    if (names.empty()) return;
    Query query(
        connection_,
        "select kind, wake, lease, rowid, true from horolog.jobs indexed by horolog_schedules_by_wake "
        "where key = '' and not paused and wake is not null order by wake",
        {});
    for (std::int64_t left = request_.room; auto row = query.next();) {
      if (std::ranges::binary_search(names, row->text()) && !add(*row, false, true, left)) return;
    }
  }

  void add_timers(const Repertoire::Kind& kind) {
    const std::array<Parameter, 2> parameters{kind.name, largest_payload_ahead};
    Query query(connection_,
                "select wake, lease, rowid, attempt > 0 or length(payload) > $2 "
                "from horolog.jobs indexed by horolog_timers_by_wake "
                "where kind = $1 and key <> '' and failure = 0 and not paused order by wake",
                parameters);
    for (std::int64_t left = request_.room; auto row = query.next();) {
      if (!add(*row, true, !kind.may_claim_ahead, left)) return;
    }
  }

  std::vector<Candidate> candidates;

 private:
  // Returns whether the rows after this one matter.
  bool add(Row& row, bool is_timer, bool needs_a_free_thread, std::int64_t& left) {
    const Micros wake = row.integer();
    const std::optional<Micros> lease = row.optional();
    const Micros ready = std::max(wake, lease.value_or(wake));
    if (ready > connection_.now) {
      reply_.next = std::min(reply_.next, ready);
      return wake <= connection_.now;
    }
    candidates.push_back({wake, row.integer(), is_timer && !lease, row.boolean() || needs_a_free_thread});
    return --left > 0;
  }

  Connection& connection_;
  const Request& request_;
  Reply& reply_;
};

}  // namespace

std::vector<std::int64_t> look(Connection& connection, const Request& request, Reply& reply) {
  if (request.room == 0) return {};
  Survey survey(connection, request, reply);
  survey.add_schedules();
  for (const Repertoire::Kind& kind : request.repertoire->kinds) survey.add_timers(kind);
  std::ranges::sort(survey.candidates);

  std::vector<std::int64_t> to_claim;
  for (const Candidate& each : survey.candidates) {
    const std::int64_t limit = each.needs_a_free_thread ? request.free : request.room;
    reply.more = reply.more || !each.is_claimable || std::ssize(to_claim) >= limit;
    if (!reply.more) to_claim.push_back(each.row);
    if (each.is_claimable) continue;
    Rows rows = connection.run(
        "select " + std::string(Job::columns) + ", lease is not null from horolog.jobs where rowid = $1",
        {each.row});
    reply.found.push_back(Job::from(std::move(rows.at(0))));
  }
  reply.more = reply.more || std::ssize(to_claim) == request.room;
  return to_claim;
}

}  // namespace horolog::durable::detail::sqlite
