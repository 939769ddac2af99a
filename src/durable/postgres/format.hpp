// The schema of a PostgreSQL store: its tables and the routines that change them.
#pragma once

#include <horolog/durable/store.hpp>

#include "durable/postgres/connection.hpp"

namespace horolog::durable::detail::postgres {

// Creates or migrates it, or throws without having written anything.
void prepare_format(Connection& connection, const Address& address, const StoreOptions& options);

// Throws if a later release has migrated it. Returns the number that tells this store from others.
std::int64_t checked_identity(Connection& connection, const Address& address);

}  // namespace horolog::durable::detail::postgres
