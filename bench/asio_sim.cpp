// What a step of the clock costs under an AsioSim, which first looks at the process's threads and sockets.

#include <cstddef>
#include <latch>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include <horolog/adapters/asio.hpp>

#include "measure.hpp"
#include "table.hpp"

namespace bench {
namespace {

struct Surroundings {
  const char* title;
  bool looks_for_work = true;
  std::size_t idle_threads = 0;
  std::size_t idle_sockets = 0;
};

class Ticker {
 public:
  Ticker(asio::io_context& io, Ns first_delay, std::size_t& ticks) : timer_(io), ticks_(ticks) {
    wait(first_delay);
  }

 private:
  void wait(Ns delay) {
    timer_.expires_after(delay);
    timer_.async_wait([this](asio::error_code error) {
      if (error) return;
      ++ticks_;
      wait(1s);
    });
  }

  horolog::AsioTimer timer_;
  std::size_t& ticks_;
};

// The tickers are staggered, so that each tick is a step of its own.
double nanos_for_a_step(const Surroundings& surroundings) {
  horolog::Sim sim;
  asio::io_context io;
  horolog::AsioSimOptions options;
  if (!surroundings.looks_for_work) options.grace = 0s;
  horolog::AsioSim simulation(sim, io, options);

  std::vector<asio::ip::tcp::socket> sockets;
  while (sockets.size() < surroundings.idle_sockets) sockets.emplace_back(io, asio::ip::tcp::v4());
  std::size_t ticks = 0;
  std::list<Ticker> tickers;
  for (Ns delay = 10ms; delay <= 1s; delay += 10ms) tickers.emplace_back(io, delay, ticks);
  std::latch end(1);
  std::vector<std::jthread> threads;
  while (threads.size() < surroundings.idle_threads) threads.emplace_back([&] { end.wait(); });

  std::vector<double> rounds;
  while (rounds.size() < 9) {
    ticks = 0;
    const Ns start = now();
    simulation.run_for(1min);
    rounds.push_back(nanos_each(now() - start, ticks));
  }
  end.count_down();
  return median(std::move(rounds));
}

}  // namespace
}  // namespace bench

int main() {  // NOLINT(bugprone-exception-escape)
  using bench::Surroundings;
  bench::print_headings("A step of the clock under an AsioSim", {"ns each"});
  for (const Surroundings& surroundings : {
           Surroundings{.title = "with a grace of 0s", .looks_for_work = false},
           Surroundings{.title = "by default"},
           Surroundings{.title = "beside 100 idle sockets", .idle_sockets = 100},
           Surroundings{.title = "beside an idle thread", .idle_threads = 1},
           Surroundings{.title = "beside 8 idle threads", .idle_threads = 8},
       }) {
    bench::print_figures(surroundings.title, {bench::nanos_for_a_step(surroundings)});
  }
}
