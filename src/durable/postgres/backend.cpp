// The PostgreSQL store: a few connections, of which each call borrows one for a single round trip.

#include "durable/backend.hpp"

#include <array>
#include <condition_variable>

#include "durable/location.hpp"
#include "durable/postgres/format.hpp"
#include "durable/postgres/listener.hpp"
#include "durable/postgres/values.hpp"
#include "durable/text.hpp"

namespace horolog::durable::detail {
namespace postgres {
namespace {

template <class Range, class Write>
std::string array_of(const Range& elements, const Write& write) {
  ArrayLiteral array;
  for (const auto& element : elements) write(array, element);
  return std::move(array).finish();
}

Reply exchange_on(Connection& connection, const Request& request) {
  const std::string endings = array_of(request.endings, [](ArrayLiteral& array, const Ending& each) {
    array.add_record({each.lease.kind, each.lease.key, each.lease.fence,
                      each.outcome ? name_of(*each.outcome) : "", std::int64_t{each.only_if_lapsed},
                      each.retry_in, each.error, each.started, each.ended, each.history});
  });
  const std::string renewals = array_of(request.renewals, [](ArrayLiteral& array, const Lease& each) {
    array.add_record({each.kind, each.key, each.fence});
  });
  const std::string takes = array_of(request.takes, [](ArrayLiteral& array, const Take& each) {
    array.add_record(
        {each.name, each.version, each.next_due, each.due, each.missed, each.why_skipped, each.history});
  });
  const std::string kinds =
      array_of(request.repertoire->kinds, [](ArrayLiteral& array, const Repertoire::Kind& each) {
        array.add_record({each.name, std::int64_t{each.may_claim_ahead}});
      });
  const std::string schedules = array_of(
      request.repertoire->schedules, [](ArrayLiteral& array, const std::string& name) { array.add(name); });

  Rows rows =
      connection.run({"call horolog.exchange($1, $2, $3, $4, $5, $6, $7, $8, $9, null, null, null, null, "
                      "null, null, null, null)",
                      {format_version, endings, renewals, takes, kinds, schedules, request.lease,
                       request.free, request.room}});
  Row& row = rows.at(0);
  Reply reply;
  reply.now = row.integer();
  reply.endings = integers_in(row.text());
  reply.renewals = integers_in(row.text());
  reply.takes = integers_in(row.text());
  for (Row& job : records_in(row.text())) reply.found.push_back(Job::from(std::move(job)));
  reply.more = row.boolean();
  reply.blocked = row.boolean();
  reply.next = row.optional().value_or(end_of_time);
  return reply;
}

// The names go as bytes, since a caller's connection may have any encoding. There is no row on another
// store's.
Statement statement_for(const Change& change, std::int64_t identity) {
  constexpr std::array<std::string_view, 3> actions{"schedule", "reschedule", "cancel"};
  return {
      "with asked as materialized (select least($4 + $5 * $now, $6) as due from horolog.format where "
      "identity = $7) "
      "select horolog.change($1, convert_from($2, 'UTF8'), convert_from($3, 'UTF8'), due, $8), due from "
      "asked",
      {actions.at(static_cast<std::size_t>(change.action)), Blob{change.kind}, Blob{change.key},
       ceil_micros(change.time), std::int64_t{change.from_now}, end_of_time, identity, Blob{change.payload}}};
}

// A pooler makes up the process number that it gives to its client. LISTEN through one would stay behind in a
// session that others then use.
bool is_direct(Connection& connection) {
  return connection.run({"select pg_backend_pid()"}).at(0).integer() == PQbackendPID(connection.handle());
}

class PostgresBackend final : public Backend {
 public:
  PostgresBackend(Address address, const StoreOptions& options)
      : Backend({.name = address.name, .has_own_clock = true, .poll = options.poll.nanos()}),
        address_(std::move(address)) {
    auto connection = std::make_unique<Connection>(address_);
    prepare_format(*connection, address_, options);
    identity_ = checked_identity(*connection, address_);
    if (!options.listen_url.empty()) {
      use_for_listening(parse_location(options.listen_url));
    } else if (is_direct(*connection)) {
      listen_address_ = address_;
    }
    idle_.push_back(std::move(connection));
  }

  Rows read(const Scheduler& /*clock*/, const Statement& statement) override {
    return transact({&statement, 1});
  }

  Rows write(const Scheduler& /*clock*/, std::initializer_list<Statement> statements) override {
    return transact(statements);
  }

  std::optional<Micros> change(const Scheduler& /*clock*/, CallersConnection through,
                               const Change& change) override {
    require(!std::holds_alternative<sqlite3*>(through),
            "a PostgreSQL store cannot join a SQLite transaction");
    const Statement statement = statement_for(change, identity_);
    pg_conn* const* const callers = std::get_if<pg_conn*>(&through);
    Rows rows =
        callers != nullptr ? run_for_caller(*callers, address_, statement) : transact({&statement, 1});
    if (rows.empty()) {
      throw callers != nullptr
          ? not_the_stores_connection(traits.name)
          : store_error(Cause::foreign, traits.name, "it has been replaced since it was opened");
    }
    return rows[0].boolean() ? rows[0].optional() : std::nullopt;
  }

  // It never queues behind callers, since heartbeats must not wait.
  Reply exchange(const Scheduler& /*clock*/, const Request& request) override {
    std::unique_ptr<Connection> connection = borrow();
    Reply reply = exchange_on(*connection, request);
    give_back(std::move(connection));
    return reply;
  }

 private:
  // Limits how many callers are at the server at once.
  class Admission {
   public:
    explicit Admission(PostgresBackend& backend) : backend_(backend) {
      constexpr std::size_t most_callers = 8;
      const auto patience = std::chrono::milliseconds(ceil_milliseconds(backend.address_.timeout.nanos()));
      std::unique_lock lock(backend.mutex_);
      if (!backend.caller_left_.wait_for(lock, patience, [&] { return backend.callers_ < most_callers; })) {
        throw store_error(Cause::unavailable, backend.traits.name,
                          "every connection is still waiting for an answer");
      }
      ++backend.callers_;
    }
    Admission(const Admission&) = delete;
    Admission& operator=(const Admission&) = delete;

    ~Admission() {
      const std::lock_guard lock(backend_.mutex_);
      --backend_.callers_;
      backend_.caller_left_.notify_one();
    }

   private:
    PostgresBackend& backend_;
  };

  void use_for_listening(const Location& location) {
    if (!location.is_postgres)
      throw store_error(Cause::bad_location, "StoreOptions::listen_url", "it is no URL");
    const Address& address = listen_address_.emplace(location.text, address_.timeout);
    Connection connection(address);
    if (checked_identity(connection, address) != identity_) {
      throw store_error(Cause::foreign, address.name, "StoreOptions::listen_url leads to another store");
    }
  }

  void listen() override {
    if (listen_address_ && !listener_) listener_.emplace(*listen_address_, *this);
  }

  Rows transact(std::span<const Statement> statements) {
    const Admission admission(*this);
    std::unique_ptr<Connection> connection = borrow();
    Rows rows = connection->transact(statements);
    give_back(std::move(connection));
    return rows;
  }

  // Those that a restart of the server has closed are dropped here, so that no caller hears of that.
  std::unique_ptr<Connection> borrow() {
    for (std::unique_lock lock(mutex_); !idle_.empty(); lock.lock()) {
      std::unique_ptr<Connection> connection = std::move(idle_.back());
      idle_.pop_back();
      lock.unlock();
      if (connection->is_open()) return connection;
    }
    auto connection = std::make_unique<Connection>(address_);
    checked_identity(*connection, address_);
    return connection;
  }

  void give_back(std::unique_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
  }

  const Address address_;
  std::optional<Address> listen_address_;
  std::int64_t identity_ = 0;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;  // guarded by mutex_
  std::size_t callers_ = 0;                        // guarded by mutex_
  std::condition_variable caller_left_;

  std::optional<Listener> listener_;  // made under the lock of the watchers
};

}  // namespace
}  // namespace postgres

std::shared_ptr<Backend> open_postgres(const std::string& url, const StoreOptions& options) {
  return std::make_shared<postgres::PostgresBackend>(postgres::Address(url, options.timeout), options);
}

}  // namespace horolog::durable::detail
