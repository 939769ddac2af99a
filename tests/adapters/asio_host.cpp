// Compiled once for each flavour of Asio. Both go into one program, which shows that they can.

#include <utility>

#ifdef HOROLOG_TEST_BOOST
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
namespace asio = boost::asio;
#define FLAVOUR "Boost.Asio"
#else
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#define FLAVOUR "Asio"
#endif

#include <array>
#include <deque>
#include <optional>
#include <system_error>
#include <thread>

#include <horolog/adapters/asio.hpp>
#include <horolog/timer.hpp>

#include "adapters/host.hpp"
#include "adapters/refusal.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

class AsioHost final : public Host {
 public:
  Driver drive(Loop& loop) override { return std::make_shared<AsioDriver>(loop, io_); }

  void run() override {
    io_.restart();
    io_.run();
  }

  void start_own_timer(std::chrono::milliseconds delay, std::function<void()> callback) override {
    timer_.expires_after(delay);
    timer_.async_wait([callback = std::move(callback)](const auto& error) {
      if (!error) callback();
    });
  }

  void cancel_own_timer() override { timer_.cancel(); }
  void before_fork() override { io_.notify_fork(asio::io_context::fork_prepare); }
  void after_fork_in_parent() override { io_.notify_fork(asio::io_context::fork_parent); }
  void after_fork_in_child() override { io_.notify_fork(asio::io_context::fork_child); }

 private:
  asio::io_context io_;
  asio::steady_timer timer_{io_};
};

const bool added = add_host_kind<AsioHost>(FLAVOUR);

static_assert(!std::is_constructible_v<AsioDriver, Loop&, int>);

TEST_CASE(FLAVOUR " runs a Loop on a strand with several threads") {
  asio::io_context io;
  const auto strand = asio::make_strand(io);
  Loop loop;
  const AsioDriver driver(loop, strand);
  int runs = 0;
  const auto count = [&] {
    CHECK(strand.running_in_this_thread());
    ++runs;
  };
  for (int index = 0; index < 100; ++index) {
    asio::post(strand, [&, index] { loop.set_timeout(index * 20us, count); });
    asio::post(io, [&] { loop.post(count); });
  }
  std::thread helper([&] { io.run(); });
  io.run();
  helper.join();
  CHECK(runs == 200);
}

TEST_CASE(FLAVOUR " may be polled from a callback") {
  asio::io_context io;
  Loop loop;
  const AsioDriver driver(loop, io);
  bool posted_ran = false;
  loop.set_timeout(0s, [&] {
    loop.post([&] { posted_ran = true; });
    io.poll();
    CHECK_FALSE(posted_ran);
  });
  io.run();
  CHECK(posted_ran);
}

TEST_CASE(FLAVOUR " gets a bounded number of handlers however often a lone timer is stopped") {
  asio::io_context io;
  Loop loop;
  const AsioDriver driver(loop, io);
  Timer timer(loop, [] {});
  for (int round = 0; round < 1000; ++round) {
    timer.start(1h);
    timer.stop();
  }
  CHECK(io.run() == 1);
}

TEST_CASE(FLAVOUR " reports a failed wait and loses no timer") {
  need_refusals();
  asio::io_context io;
  Loop loop;
  std::optional<Refusal> refusal(std::in_place, loop.fd());
  std::optional<AsioDriver> driver(std::in_place, loop, io);
  int runs = 0;
  const Timer due(loop, 0s, [&] { ++runs; });
  Timer later(loop, 1h, [&] { ++runs; });

  for (int attempt = 0; attempt < 2; ++attempt) {  // run_one(), so that a driver that spins cannot hang this
    CHECK_THROWS_WITH_AS(io.run_one(), doctest::Contains("async_wait: Operation not supported"),
                         std::system_error);
    CHECK(runs == 1);
    CHECK(later.pending());
  }

  refusal.reset();
  driver.emplace(loop, io);
  later.start(1ms);
  io.run();
  CHECK(runs == 2);
}

TEST_CASE(FLAVOUR " with four threads and no strand is told of its mistake in every build") {
  if (under_thread_sanitizer()) skip("ThreadSanitizer reports the race itself");
  struct Restart {
    void operator()() const {
      timer.start(50us);
      asio::post(io, *this);
    }
    asio::io_context& io;
    Timer& timer;
  };
  CHECK(aborts([] {
    asio::io_context io;
    Loop loop;
    const AsioDriver driver(loop, io);
    std::deque<Timer> timers;
    for (int count = 0; count < 64; ++count) Restart{io, timers.emplace_back(loop, [] {})}();
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread([&] { io.run_for(20s); });
  }));
}

TEST_CASE(FLAVOUR " may own the driver and the Loop through a handler that never runs") {
  struct Server {
    explicit Server(asio::io_context& io) : driver(loop, io) {}
    Loop loop;
    AsioDriver driver;
  };
  std::weak_ptr<Server> watcher;
  {
    asio::io_context io;
    const auto server = std::make_shared<Server>(io);
    watcher = server;
    server->loop.set_timeout(1h, [] {});
    asio::post(io, [server] {});
  }
  CHECK(watcher.expired());
}

}  // namespace
}  // namespace horolog::test
