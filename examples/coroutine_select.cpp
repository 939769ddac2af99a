// Go's "message, tick or shutdown" as a coroutine. It writes, in batches, the lines that a thread sends it.

#include <cstdio>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;
namespace chan = horolog::chan;
namespace coro = horolog::coro;

std::size_t lines_written = 0;

coro::Task<> write_in_batches(horolog::Scheduler& scheduler, chan::Channel<std::string>& lines,
                              std::stop_token shutdown) {
  std::vector<std::string> batch;
  const auto flush = [&] { lines_written += std::exchange(batch, {}).size(); };

  chan::Ticker ticker(scheduler, 10ms);
  for (bool running = true; running;) {
    co_await chan::async_select(scheduler,  //
                                chan::on(lines,
                                         [&](std::optional<std::string> line) {
                                           running = line.has_value();
                                           if (line) batch.push_back(std::move(*line));
                                         }),
                                chan::on(ticker, flush),  //
                                chan::on(shutdown, [&] { running = false; }));
  }
  flush();
}

int main() {
  horolog::Loop loop;
  chan::Channel<std::string> lines;
  std::stop_source shutdown;
  coro::spawn(loop, write_in_batches(loop, lines, shutdown.get_token()));

  const std::jthread producer([&] {
    for (int number = 0; number < 50; ++number) {
      lines.send("line " + std::to_string(number));
      horolog::sleep_for(1ms);
    }
    shutdown.request_stop();
  });
  loop.run();

  std::printf("%zu lines written\n", lines_written);
  return lines_written == 50 ? 0 : 1;
}
