// Turns PostgreSQL's notifications into hints, on a thread and a connection of its own.
// It reports no errors: the workers' own connections do, and their poll stands behind every hint.
#pragma once

#include <thread>

#include "durable/backend.hpp"
#include "durable/postgres/connection.hpp"
#include "durable/socket.hpp"

namespace horolog::durable::detail::postgres {

class Listener {
 public:
  Listener(const Address& address, Backend& backend);
  ~Listener();

 private:
  void serve();
  [[nodiscard]] bool relay(Connection& connection);

  const Address& address_;
  Backend& backend_;
  Interrupt interrupt_;
  std::jthread thread_;
};

}  // namespace horolog::durable::detail::postgres
