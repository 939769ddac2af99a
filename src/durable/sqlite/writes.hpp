// The changes of state in a SQLite store. Each needs a transaction that may write, and the connection's
// `now`. The postgres folder has the same in PL/pgSQL, and one suite tests both.
#pragma once

#include "durable/backend.hpp"
#include "durable/sqlite/connection.hpp"

namespace horolog::durable::detail::sqlite {

[[nodiscard]] bool apply_change(Connection& connection, const Change& change, Micros due);

// Fills in the reply's answers.
void apply_writes(Connection& connection, const Request& request, Reply& reply);

// Claims the timers in these rows, and adds them to the reply.
void claim_timers(Connection& connection, std::span<const std::int64_t> rows, Micros lease, Reply& reply);

}  // namespace horolog::durable::detail::sqlite
