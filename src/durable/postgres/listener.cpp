#include "durable/postgres/listener.hpp"

#include <charconv>

#include <horolog/patterns/backoff.hpp>
#include <horolog/sleep.hpp>

#include "durable/socket.hpp"

namespace horolog::durable::detail::postgres {

Listener::Listener(const Address& address, Backend& backend)
    : address_(address), backend_(backend), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Listener::serve(const std::stop_token& stop) {
  BackoffDelays delays(
      {.first = std::chrono::milliseconds(50), .max = std::chrono::seconds(5), .attempts = Backoff::forever});
  do {
    try {
      Connection connection(address_);
      connection.run({"listen horolog"});
      delays.reset();
      backend_.hint({});  // for what happened while no one listened
      relay(connection, stop);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  } while (sleep_for(*delays.next(), stop));
}

// A notification is a time, a space and a kind.
void Listener::relay(Connection& connection, const std::stop_token& stop) {
  using Notification = std::unique_ptr<PGnotify, decltype(&PQfreemem)>;
  while (!stop.stop_requested() && connection.is_open()) {
    while (const Notification notification{PQnotifies(connection.handle()), PQfreemem}) {
      const std::string_view text = notification->extra;
      Micros wake = -end_of_time;
      std::from_chars(text.data(), text.data() + text.size(), wake);
      backend_.hint(text.substr(text.find(' ') + 1), wake);
    }
    // The callback must be gone before libpq is next called, since that may close the socket. The wait has a
    // limit because some systems end it only when the server has hung up too.
    const int socket = PQsocket(connection.handle());
    const std::stop_callback on_stop(stop, [socket] { hang_up(socket); });
    static_cast<void>(wait_for_socket(socket, Wanted::input, address_.timeout.nanos()));
  }
}

}  // namespace horolog::durable::detail::postgres
