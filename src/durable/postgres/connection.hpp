// A connection of our own to PostgreSQL. It keeps no state in its session, and no call waits past the
// timeout. One thread at a time may use it. After an error it must be closed.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <span>

#include <horolog/durable/error.hpp>

#include "durable/micros.hpp"
#include "durable/sql.hpp"

namespace horolog::durable::detail::postgres {

struct Address {
  // Throws durable::Error if libpq cannot read the URL.
  Address(std::string given_url, Duration given_timeout);

  std::string url;
  Duration timeout;
  std::string name;  // without the password
};

class Connection {
 public:
  explicit Connection(const Address& address);

  // All go out together, so the server never holds a lock while it waits for us. Returns the rows of them
  // all.
  Rows run(std::span<const Statement> statements);
  Rows run(const Statement& statement) { return run(std::span(&statement, 1)); }

  // The same in one transaction, at the isolation level that our statements assume.
  Rows transact(std::span<const Statement> statements);

  // Reads what the server has sent unasked. False if it has hung up.
  [[nodiscard]] bool is_open();

  [[nodiscard]] PGconn* handle() const noexcept { return handle_.get(); }

 private:
  void wait_for_result(Nanos deadline);

  const Address& address_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
};

// On a caller's connection, as it is: in its transaction if it has one, and with its timeouts.
Rows run_for_caller(PGconn* connection, const Address& address, const Statement& statement);

}  // namespace horolog::durable::detail::postgres
