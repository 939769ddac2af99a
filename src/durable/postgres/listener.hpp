// Turns PostgreSQL's notifications into hints, on a thread and a connection of its own.
// It reports no errors: the workers' own connections do, and their poll stands behind every hint.
#pragma once

#include <thread>

#include "durable/backend.hpp"
#include "durable/postgres/connection.hpp"

namespace horolog::durable::detail::postgres {

class Listener {
 public:
  Listener(const Address& address, Backend& backend);

 private:
  void serve(const std::stop_token& stop);
  void relay(Connection& connection, const std::stop_token& stop);

  const Address& address_;
  Backend& backend_;
  std::jthread thread_;
};

}  // namespace horolog::durable::detail::postgres
