// Runs the line server on four threads, with a backend that fails at first, and tries it with a few clients.

#include <atomic>
#include <cstdio>
#include <exception>
#include <thread>
#include <vector>

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/strand.hpp>
#include <asio/write.hpp>

#include "asio_server/server.hpp"

using namespace std::chrono_literals;
using asio::ip::tcp;

namespace {

constexpr int clients = 8;

// It fails while it is starting up.
asio::awaitable<std::optional<std::string>> greet(std::string name) {
  co_await line_server::after(1ms);
  static std::atomic<int> calls = 0;
  if (++calls <= clients) co_return std::nullopt;
  co_return "hello, " + name;
}

asio::awaitable<void> accept_clients(tcp::acceptor& acceptor, const line_server::Options& options) {
  for (int left = clients; left > 0; --left) {
    line_server::Socket socket(co_await acceptor.async_accept(asio::use_awaitable));
    asio::co_spawn(asio::make_strand(acceptor.get_executor()), serve(std::move(socket), options),
                   asio::detached);
  }
}

}  // namespace

int main() try {
  const line_server::Options options{.backend = greet,
                                     .idle_timeout = 500ms,
                                     .request_timeout = 20s,
                                     .retries = {.first = 1ms, .attempts = 20}};
  asio::io_context io;
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::vector<tcp::socket> peers;
  while (peers.size() < clients) {
    peers.emplace_back(io).connect(acceptor.local_endpoint());
    asio::write(peers.back(), asio::buffer("world\n", 6));
  }

  asio::co_spawn(io, accept_clients(acceptor, options), asio::detached);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([&] { io.run(); });

  int greeted = 0;
  for (tcp::socket& peer : peers) {
    std::string received;
    asio::error_code end;  // the server hangs up once this client has been idle for long enough
    asio::read(peer, asio::dynamic_buffer(received), end);
    greeted += received == "hello, world\n" && end == asio::error::eof ? 1 : 0;
  }
  std::printf("%d of %d clients were greeted, and then timed out\n", greeted, clients);
  return greeted == clients ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
