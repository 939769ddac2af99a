#include "durable/postgres/listener.hpp"

#include <charconv>

#include <horolog/patterns/backoff.hpp>

namespace horolog::durable::detail::postgres {

Listener::Listener(const Address& address, Backend& backend)
    : address_(address), backend_(backend), thread_([this] { serve(); }) {}

Listener::~Listener() { interrupt_.raise(); }

void Listener::serve() {
  BackoffDelays delays(
      {.first = std::chrono::milliseconds(50), .max = std::chrono::seconds(5), .attempts = Backoff::forever});
  do {
    try {
      Connection connection(address_);
      connection.run({"listen horolog"});
      delays.reset();
      backend_.hint({});  // for what happened while no one listened
      if (!relay(connection)) return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  } while (interrupt_.wait(-1, delays.next()->count()));
}

// A notification is a time, a space and a kind. Returns false if it was interrupted.
bool Listener::relay(Connection& connection) {
  using Notification = std::unique_ptr<PGnotify, decltype(&PQfreemem)>;
  while (connection.is_open()) {
    while (const Notification notification{PQnotifies(connection.handle()), PQfreemem}) {
      const std::string_view text = notification->extra;
      Micros wake = -end_of_time;
      std::from_chars(text.data(), text.data() + text.size(), wake);
      backend_.hint(text.substr(text.find(' ') + 1), wake);
    }
    if (!interrupt_.wait(PQsocket(connection.handle()), never)) return false;
  }
  return true;
}

}  // namespace horolog::durable::detail::postgres
