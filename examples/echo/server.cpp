#include "echo/server.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>

using namespace std::chrono_literals;

namespace echo {

Server::Connection::Connection(Server& server, int descriptor)
    : socket(descriptor),
      idle(server.loop_, server.idle_timeout_, [&server, descriptor] { server.on_idle(descriptor); }) {}

Server::Server(horolog::Duration idle_timeout, std::uint16_t port)
    : idle_timeout_(idle_timeout),
      epoll_(checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      listener_(tcp_socket(SOCK_NONBLOCK)),
      resume_accepting_(loop_, [this] { watch(EPOLL_CTL_MOD, listener_.get(), EPOLLIN); }) {
  const int yes = 1;
  checked(::setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), "setsockopt");
  const sockaddr_in address = loopback(port);
  checked(::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  constexpr int backlog = 4096;  // musl's SOMAXCONN is 128, and a client that is turned away waits a second
  checked(::listen(listener_.get(), backlog), "listen");
  watch(EPOLL_CTL_ADD, listener_.get(), EPOLLIN);
  watch(EPOLL_CTL_ADD, loop_.fd(), EPOLLIN);
}

std::uint16_t Server::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

void Server::watch(int operation, int descriptor, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  checked(::epoll_ctl(epoll_.get(), operation, descriptor, &event), "epoll_ctl");
}

void Server::run(const std::stop_token& stop) {
  const std::stop_callback wake_up(stop, [this] { loop_.post([] {}); });
  std::array<epoll_event, 64> events{};
  while (!stop.stop_requested()) {
    const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    if (count < 0 && errno == EINTR) continue;
    for (const epoll_event& event :
         std::span(events.data(), static_cast<std::size_t>(checked(count, "epoll_wait")))) {
      const int descriptor = event.data.fd;
      if (descriptor == loop_.fd()) {
        loop_.poll();
      } else if (descriptor == listener_.get()) {
        accept_all();
      } else if (const auto found = connections_.find(descriptor); found != connections_.end()) {
        serve(found->second);
      }
    }
  }
}

void Server::accept_all() {
  for (int accepted = 0;
       (accepted = ::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
    connections_.try_emplace(accepted, *this, accepted);
    watch(EPOLL_CTL_ADD, accepted, EPOLLIN);
  }
  if (errno != EAGAIN) {  // out of descriptors, most likely: the listener stays readable, so look away
    watch(EPOLL_CTL_MOD, listener_.get(), 0);
    resume_accepting_.start(100ms);
  }
}

// Reads only when all has been echoed, so a client that does not read cannot make the server hoard.
void Server::serve(Connection& connection) {
  const int descriptor = connection.socket.get();
  const bool was_backed_up = !connection.unsent.empty();
  if (!was_backed_up) {
    std::array<char, 16384> buffer;
    const ssize_t received = ::recv(descriptor, buffer.data(), buffer.size(), 0);
    if (received < 0 && errno == EAGAIN) return;
    if (received <= 0) return static_cast<void>(connections_.erase(descriptor));
    connection.unsent.assign(buffer.data(), static_cast<std::size_t>(received));
  }

  const ssize_t sent = ::send(descriptor, connection.unsent.data(), connection.unsent.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return static_cast<void>(connections_.erase(descriptor));
  if (sent > 0) connection.unsent.erase(0, static_cast<std::size_t>(sent));
  if (sent > 0 || !was_backed_up) connection.idle.start(idle_timeout_);

  const bool is_backed_up = !connection.unsent.empty();
  if (is_backed_up != was_backed_up) watch(EPOLL_CTL_MOD, descriptor, is_backed_up ? EPOLLOUT : EPOLLIN);
}

// A server that has stalled may not have read what arrived in time, so it looks once more.
void Server::on_idle(int descriptor) {
  serve(connections_.at(descriptor));
  const auto found = connections_.find(descriptor);
  // This destroys the timer whose callback is running, which is safe.
  if (found != connections_.end() && !found->second.idle.pending()) connections_.erase(found);
}

}  // namespace echo
