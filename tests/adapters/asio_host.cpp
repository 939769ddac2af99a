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

#include <thread>

#include <horolog/adapters/asio.hpp>
#include <horolog/timer.hpp>

#include "adapters/host.hpp"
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
