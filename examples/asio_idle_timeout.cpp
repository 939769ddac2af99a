// An Asio connection that is closed once its peer has fallen silent.

#include <array>
#include <cstdio>
#include <exception>
#include <utility>

#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>

#include <horolog/adapters/asio.hpp>
#include <horolog/timer.hpp>

using namespace std::chrono_literals;
using Socket = asio::local::stream_protocol::socket;

struct Connection {
  Connection(horolog::Scheduler& scheduler, Socket accepted)
      : socket(std::move(accepted)), idle(scheduler, [this] { socket.close(); }) {}

  void read() {
    idle.start(50ms);
    socket.async_read_some(asio::buffer(buffer), [this](asio::error_code error, std::size_t size) {
      received += size;
      if (error) {
        idle.stop();
      } else {
        read();
      }
    });
  }

  Socket socket;
  std::array<char, 512> buffer{};
  std::size_t received = 0;
  horolog::Timer idle;
};

int main() try {
  asio::io_context io;
  horolog::Loop loop;
  const horolog::AsioDriver driver(loop, io);

  Socket ours(io);
  Socket peer(io);
  asio::local::connect_pair(ours, peer);
  peer.send(asio::buffer("hello", 5));

  Connection connection(loop, std::move(ours));
  connection.read();
  io.run();

  std::printf("closed after %zu bytes\n", connection.received);
  return connection.received == 5 && !connection.socket.is_open() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
