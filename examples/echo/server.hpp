// A TCP echo server that closes connections when they fall silent. It has an epoll loop of its own, and
// horolog is one more descriptor in it.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <unordered_map>

#include <horolog/loop.hpp>
#include <horolog/timer.hpp>

#include "echo/socket.hpp"

namespace echo {

class Server {
 public:
  // Port 0 picks a free one.
  explicit Server(horolog::Duration idle_timeout, std::uint16_t port = 0);

  [[nodiscard]] std::uint16_t port() const;

  void run(const std::stop_token& stop);

 private:
  struct Connection {
    Connection(Server& server, int descriptor);

    Fd socket;
    std::string unsent;
    horolog::Timer idle;
  };

  void watch(int operation, int descriptor, std::uint32_t events);
  void accept_all();
  void serve(Connection& connection);
  void on_idle(int descriptor);

  horolog::Duration idle_timeout_;
  horolog::Loop loop_;
  Fd epoll_;
  Fd listener_;
  horolog::Timer resume_accepting_;
  std::unordered_map<int, Connection> connections_;
};

}  // namespace echo
