#include "durable/postgres/connection.hpp"

#include <array>
#include <chrono>
#include <new>

#include "durable/backend.hpp"
#include "durable/postgres/values.hpp"
#include "durable/socket.hpp"

namespace horolog::durable::detail::postgres {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;
constexpr int binary_results = 1;

// A timeout is in real time, even on a Sim.
Nanos real_now() noexcept { return AnyTimePoint(std::chrono::steady_clock::now()).nanos(); }

// By the manual's appendix of error codes. An error of libpq's own has none, and means a broken connection.
Cause cause_of_state(std::string_view state) noexcept {
  if (state == "53100") return Cause::full;
  if (state == "25006" || state == "42501") return Cause::read_only;
  if (state == "HL001") return Cause::newer_format;
  for (const std::string_view passing : {"08", "40", "53", "55P03", "57"}) {
    if (state.starts_with(passing)) return Cause::unavailable;
  }
  return state.empty() ? Cause::unavailable : Cause::other;
}

Error failure_of(const Address& address, const PGconn* connection, const PGresult* result = nullptr) {
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return store_error(cause_of_state(state != nullptr ? state : ""), address.name,
                     primary != nullptr ? primary : PQerrorMessage(connection));
}

bool has_succeeded(const PGresult* result) noexcept {
  return PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK;
}

std::string in_dialect(std::string_view sql) { return replaced(sql, "$now", "horolog.clock()"); }

}  // namespace

Address::Address(std::string given_url, Duration given_timeout)
    : url(std::move(given_url)), timeout(given_timeout) {
  char* complaint = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), &complaint), PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> owned_complaint(complaint, PQfreemem);
  if (parsed == nullptr) {
    if (complaint == nullptr) throw std::bad_alloc();
    // libpq goes on to quote the URL or a part of it, which may be the password.
    std::string_view cause(complaint);
    cause = cause.substr(0, std::min(cause.find(": \""), cause.find(" (expected")));
    throw store_error(Cause::bad_location, "the store's URL",
                      cause.find(url) == std::string::npos ? cause : "it is malformed");
  }
  const auto part = [&](std::string_view keyword, const std::string& before, const char* after) {
    const PQconninfoOption* option = parsed.get();
    while (option->keyword != nullptr && option->keyword != keyword) ++option;
    return option->val != nullptr ? before + option->val + after : "";
  };
  name = "PostgreSQL store " + part("user", "", "@") + part("host", "", "") + part("port", ":", "") +
         part("dbname", "/", "");
  if (name.ends_with(' ')) name.pop_back();
}

// What comes before the URL is a default that it may override.
Connection::Connection(const Address& address) : address_(address), handle_(nullptr, PQfinish) {
  const std::string seconds = std::to_string(ceil_milliseconds(address.timeout.nanos()) / 1000 + 1);
  const std::array<const char*, 8> keywords{
      "connect_timeout",           "keepalives_idle", "keepalives_interval", "keepalives_count",
      "fallback_application_name", "dbname",          "client_encoding",     nullptr};
  const std::array<const char*, 8> values{seconds.c_str(),     "30",   "10",   "3", "horolog",
                                          address.url.c_str(), "UTF8", nullptr};
  handle_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  if (handle_ == nullptr) throw std::bad_alloc();
  if (PQstatus(handle()) != CONNECTION_OK || PQsetnonblocking(handle(), 1) != 0 ||
      PQenterPipelineMode(handle()) == 0) {
    throw failure_of(address, handle());
  }
  PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);  // or libpq would print them
}

Rows Connection::run(std::span<const Statement> statements) {
  const Nanos deadline = saturating_add(real_now(), address_.timeout.nanos());
  for (const Statement& statement : statements) {
    const Arguments arguments(statement.parameters);
    if (PQsendQueryParams(handle(), in_dialect(statement.sql).c_str(), arguments.count(),
                          arguments.types.data(), arguments.values.data(), arguments.sizes.data(),
                          arguments.formats.data(), binary_results) == 0) {
      throw failure_of(address_, handle());
    }
  }
  if (PQpipelineSync(handle()) == 0) throw failure_of(address_, handle());

  // A null follows each statement's result. The commit has succeeded only once the pipeline's end has come.
  for (Rows rows;;) {
    wait_for_result(deadline);
    const Result result(PQgetResult(handle()), PQclear);
    if (result == nullptr && PQstatus(handle()) == CONNECTION_OK) continue;
    if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) return rows;
    if (!has_succeeded(result.get())) throw failure_of(address_, handle(), result.get());
    for (Row& row : rows_of(*result)) rows.push_back(std::move(row));
  }
}

void Connection::wait_for_result(Nanos deadline) {
  for (;;) {
    const int unsent = PQflush(handle());
    if (unsent < 0) throw failure_of(address_, handle());
    if (PQisBusy(handle()) == 0) return;
    if (!wait_for_socket(PQsocket(handle()), unsent != 0 ? Wanted::input_or_room : Wanted::input,
                         time_until(deadline, real_now()))) {
      throw store_error(
          Cause::unavailable, address_.name,
          "no answer within " + std::to_string(ceil_milliseconds(address_.timeout.nanos())) + " ms");
    }
    if (PQconsumeInput(handle()) == 0) throw failure_of(address_, handle());
  }
}

Rows Connection::transact(std::span<const Statement> statements) {
  // Otherwise the server would go on waiting after we have given up, and might commit much later.
  const int milliseconds = ceil_milliseconds(address_.timeout.nanos());
  const std::string limit = "set local lock_timeout = " + std::to_string(milliseconds - milliseconds / 10);
  std::vector<Statement> all{{"begin isolation level read committed"}, {limit}};
  all.insert(all.end(), statements.begin(), statements.end());
  all.push_back({"commit"});
  return run(all);
}

bool Connection::is_open() {
  while (PQstatus(handle()) == CONNECTION_OK && wait_for_socket(PQsocket(handle()), Wanted::input, 0)) {
    if (PQconsumeInput(handle()) == 0) return false;
  }
  return PQstatus(handle()) == CONNECTION_OK;
}

Rows run_for_caller(PGconn* connection, const Address& address, const Statement& statement) {
  const Arguments arguments(statement.parameters);
  const Result result(
      PQexecParams(connection, in_dialect(statement.sql).c_str(), arguments.count(), arguments.types.data(),
                   arguments.values.data(), arguments.sizes.data(), arguments.formats.data(), binary_results),
      PQclear);
  if (!has_succeeded(result.get())) throw failure_of(address, connection, result.get());
  return rows_of(*result);
}

}  // namespace horolog::durable::detail::postgres
