#include "asio_server/server.hpp"

#include <asio/experimental/awaitable_operators.hpp>
#include <asio/read_until.hpp>
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

namespace line_server {

using namespace asio::experimental::awaitable_operators;

asio::awaitable<void> after(Timer::duration span) {
  Timer timer(co_await asio::this_coro::executor, span);
  co_await timer.async_wait(asio::use_awaitable);
}

namespace {

// Empty if the connection has ended, or the line is too long.
asio::awaitable<std::optional<std::string>> read_line(Socket& socket, std::string& buffer) {
  asio::error_code error;
  const std::size_t size = co_await asio::async_read_until(socket, asio::dynamic_buffer(buffer, 4096), '\n',
                                                           asio::redirect_error(asio::use_awaitable, error));
  if (error) co_return std::nullopt;
  std::string line = buffer.substr(0, size - 1);
  buffer.erase(0, size);
  co_return line;
}

asio::awaitable<std::string> ask_with_retries(std::string request, const Options& options) {
  for (horolog::BackoffDelays delays(options.retries);;) {
    const std::optional<std::string> answer = co_await options.backend(request);
    if (answer) co_return *answer;
    const auto delay = delays.next();
    if (!delay) co_return "error: unavailable";
    co_await after(*delay);
  }
}

}  // namespace

asio::awaitable<void> serve(Socket socket, const Options& options) {
  for (std::string buffer;;) {
    const auto line = co_await (read_line(socket, buffer) || after(options.idle_timeout));
    if (line.index() == 1 || !std::get<0>(line)) co_return;

    const auto answer =
        co_await (ask_with_retries(*std::get<0>(line), options) || after(options.request_timeout));
    const std::string reply = (answer.index() == 0 ? std::get<0>(answer) : "error: timed out") + '\n';
    co_await (asio::async_write(socket, asio::buffer(reply), asio::use_awaitable) ||
              after(options.idle_timeout));
  }
}

}  // namespace line_server
