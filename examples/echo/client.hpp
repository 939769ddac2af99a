// A blocking client of the echo server.
#pragma once

#include <string>
#include <string_view>

#include "echo/socket.hpp"

namespace echo {

class Client {
 public:
  explicit Client(std::uint16_t port) : socket_(tcp_socket()) {
    const sockaddr_in address = loopback(port);
    checked(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  }

  bool send(std::string_view text) const {
    return ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }

  bool receives(std::string_view text) const {
    std::string reply(text.size(), '\0');
    return ::recv(socket_.get(), reply.data(), reply.size(), MSG_WAITALL) == std::ssize(text) &&
           reply == text;
  }

  [[nodiscard]] bool is_echoed(std::string_view text) const { return send(text) && receives(text); }

  [[nodiscard]] bool was_closed() const {
    char next = 0;
    return ::recv(socket_.get(), &next, 1, MSG_DONTWAIT | MSG_PEEK) == 0;
  }

 private:
  Fd socket_;
};

}  // namespace echo
