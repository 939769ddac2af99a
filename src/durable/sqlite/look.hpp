// Finds what is due in a SQLite store. It only reads, so an idle worker never takes the write lock.
#pragma once

#include "durable/exchange.hpp"
#include "durable/sqlite/connection.hpp"

namespace horolog::durable::detail::sqlite {

// Fills in what the reply says of due schedules, of lapsed jobs and of what comes next. Returns the rows of
// the timers to claim.
[[nodiscard]] std::vector<std::int64_t> look(Connection& connection, const Request& request, Reply& reply);

}  // namespace horolog::durable::detail::sqlite
