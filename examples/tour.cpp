// What `make run` shows: a timeout, a ticker, the echo server under load, a million timers, and a
// timer that survives a restart.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <future>
#include <optional>
#include <random>
#include <stdexcept>
#include <thread>
#include <vector>

#include <horolog/loop.hpp>
#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>
#ifdef HOROLOG_HAS_DURABLE
#include <horolog/durable.hpp>
#endif

#include "echo/client.hpp"
#include "echo/server.hpp"

using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;

double milliseconds(Clock::duration span) { return std::chrono::duration<double, std::milli>(span).count(); }

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void timeout() {
  std::puts("1. A timeout of 50 ms");
  horolog::Loop loop;
  const auto start = loop.now();
  loop.set_timeout(50ms, [&] { std::printf("   fired after %.3f ms\n", milliseconds(loop.now() - start)); });
  loop.run();
}

void ticker() {
  std::puts("\n2. A ticker of 100 ms, whose callback takes 30 ms and causes no drift");
  horolog::Loop loop;
  const auto start = loop.now();
  int ticks = 0;
  horolog::Ticker ticker(loop, 100ms, [&] {
    std::printf("   tick %d at %.3f ms\n", ++ticks, milliseconds(loop.now() - start));
    std::this_thread::sleep_for(30ms);
    if (ticks == 3) ticker.stop();
  });
  loop.run();
}

void echo_server() {
  constexpr std::size_t half = 150;
  constexpr auto idle_timeout = 1s;
  std::printf("\n3. An echo server that closes silent connections after 1 s: %zu clients talk, %zu do not\n",
              half, half);
  echo::Server server(idle_timeout);
  const std::jthread serving([&](const std::stop_token& stop) { server.run(stop); });

  const auto start = Clock::now();
  std::vector<echo::Client> talkers;
  std::vector<echo::Client> silent;
  while (talkers.size() < half) {
    talkers.emplace_back(server.port());
    silent.emplace_back(server.port());
  }
  std::size_t echoes = 0;
  for (; !std::ranges::all_of(silent, &echo::Client::was_closed); echoes += half) {
    std::this_thread::sleep_for(20ms);
    for (const echo::Client& talker : talkers) require(talker.send("hello"), "a talker was closed");
    for (const echo::Client& talker : talkers) require(talker.receives("hello"), "a talker was closed");
  }
  std::printf("   the silent were all closed by %.0f ms; the talkers all stayed, and got %zu echoes\n",
              milliseconds(Clock::now() - start), echoes);
}

void million() {
  constexpr std::size_t count = 1'000'000;
  std::printf("\n4. A million timers of %zu bytes each, due over two seconds\n", sizeof(horolog::Timer));
  horolog::Loop loop;
  std::vector<std::optional<horolog::Timer>> timers(count);
  std::vector<Clock::duration> lateness(count);  // until its timer fires, each holds the deadline

  const auto timed = [&](const char* what, auto operation) {
    const auto start = Clock::now();
    for (std::size_t index = 0; index < count; ++index) operation(index);
    std::printf("   %-22s%5.0f ns each\n", what, milliseconds(Clock::now() - start) * 1e6 / count);
  };
  timed("construct and start", [&](std::size_t index) {
    timers[index].emplace(loop, 1h,
                          [late = &lateness[index]] { *late = Clock::now().time_since_epoch() - *late; });
  });
  timed("restart", [&](std::size_t index) { timers[index]->start(2h); });
  timed("stop", [&](std::size_t index) { timers[index]->stop(); });

  std::minstd_rand random(1);
  const auto first = loop.now() + 300ms;
  loop.poll();
  for (std::size_t index = 0; index < count; ++index) {
    const auto deadline = first + std::chrono::nanoseconds(random() % 2'000'000'000);
    lateness[index] = deadline.time_since_epoch();
    timers[index]->start_at(deadline);
  }
  loop.run();

  std::ranges::sort(lateness);
  require(loop.stats().fired == count && lateness.front() >= 0s, "a timer was lost or early");
  std::printf("   all fired, none early; lateness: median %.3f ms, 99th percentile %.3f ms, worst %.3f ms\n",
              milliseconds(lateness[count / 2]), milliseconds(lateness[count / 100 * 99]),
              milliseconds(lateness.back()));
}

#ifdef HOROLOG_HAS_DURABLE
void restart() {
  namespace durable = horolog::durable;
  std::puts("\n5. A durable timer of 300 ms in a SQLite file, whose service is restarted meanwhile");
  const auto file =
      std::filesystem::temp_directory_path() / ("tour-" + std::to_string(std::random_device()()) + ".db");
  horolog::Loop loop;
  durable::Jobs(loop, durable::Store(file.string())).after("cancel-order", "order-42", 300ms);
  std::puts("   set; the file is closed, and nothing of it is left in memory");
  {
    std::promise<void> ran;
    const std::future<void> has_run = ran.get_future();
    durable::Jobs jobs(loop, durable::Store(file.string()));
    jobs.handle("cancel-order", [&](durable::Run& run) {
      std::printf("   opened again: %s ran %.3f ms after its time\n", std::string(run.key()).c_str(),
                  milliseconds(loop.wall_now() - run.due()));
      ran.set_value();
    });
    jobs.start();
    require(has_run.wait_for(1min) == std::future_status::ready, "the durable timer was lost");
  }
  std::filesystem::remove(file);
}
#endif

}  // namespace

int main() try {
  timeout();
  ticker();
  echo_server();
  million();
#ifdef HOROLOG_HAS_DURABLE
  restart();
#endif
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
