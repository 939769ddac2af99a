// How an AsioSim deals with what lies outside its context: threads, sockets, holds and other contexts.

#include <array>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include <horolog/horolog.hpp>

#include "asio/flavour.hpp"
#include "support/process.hpp"

namespace horolog::test {
namespace {

// Work under a timeout of 30 s. The grace is long, so that a busy machine cannot outlast it.
struct UnderTimeout {
  explicit UnderTimeout(Duration grace = 3s) : runner(sim, io, {.grace = grace}) {
    timeout.async_wait(log.handler("timeout"));
  }

  void finish() {
    net::post(io, [this] { timeout.cancel(); });
  }

  void check_in_time() {
    runner.run();
    CHECK(log.text == "timeout:aborted");
    CHECK(sim.now() == TimePoint());
  }

  Sim sim;
  net::io_context io;
  AsioSim runner;
  AsioTimer timeout{io, 30s};
  Log log;
};

TEST_CASE_FIXTURE(UnderTimeout, "the clock waits for a resolver") {
  need_linux_backend();
  net::ip::tcp::resolver resolver(io);
  resolver.async_resolve("127.0.0.1", "80", [&](ErrorCode, const auto&) { finish(); });
  check_in_time();
}

TEST_CASE_FIXTURE(UnderTimeout, "the clock waits for jobs on a pool that are no work of the context") {
  need_linux_backend();
  net::thread_pool pool(2);
  net::post(pool, [&] {
    std::this_thread::sleep_for(5ms);
    net::post(pool, [&] { finish(); });
  });
  check_in_time();
}

TEST_CASE_FIXTURE(UnderTimeout, "the clock waits for a second write that TCP holds back") {
  need_linux_backend();
  if (under_emulator()) skip("qemu-user gives only the first four bytes of TCP_INFO");
  SUBCASE("from the first step") {}
  SUBCASE("on as many descriptors as the last step saw, with other numbers") {
    const auto three_descriptors = [&] {
      const auto open = [&] { return net::ip::udp::socket(io, net::ip::udp::v4()); };
      return std::array{open(), open(), open()};
    };
    runner.run_for(0s);
    std::optional lower(three_descriptors());
    const auto higher = three_descriptors();
    lower.reset();
    runner.run_for(0s);
  }
  net::ip::tcp::acceptor acceptor(io, {net::ip::address_v4::loopback(), 0});
  net::ip::tcp::socket client(io);
  client.connect(acceptor.local_endpoint());
  net::ip::tcp::socket server = acceptor.accept();
  std::array<char, 2> bytes{};
  int left = 4;  // TCP begins to delay its acknowledgements only once requests have had answers
  std::function<void()> request = [&] {
    if (left-- == 0) return finish();
    client.send(net::buffer("a", 1));
    client.send(net::buffer("b", 1));
    net::async_read(server, net::buffer(bytes), [&](ErrorCode, std::size_t) {
      server.send(net::buffer(bytes));
      net::async_read(client, net::buffer(bytes), [&](ErrorCode, std::size_t) { request(); });
    });
  };
  request();
  check_in_time();
}

TEST_CASE("a thread that never rests costs the grace once and idle sockets cost nothing") {
  UnderTimeout rig(200ms);
  net::ip::tcp::acceptor acceptor(rig.io, {net::ip::address_v4::loopback(), 0});
  acceptor.async_accept([](ErrorCode, net::ip::tcp::socket) {});
  std::atomic<bool> is_over = false;
  std::thread poller([&] {
    while (!is_over) std::this_thread::sleep_for(1ms);
  });
  int ticks = 0;
  const Ticker ticker(rig.sim, 1s, [&] { ++ticks; });
  const auto start = std::chrono::steady_clock::now();
  rig.runner.run_for(1000s);
  CHECK(std::chrono::steady_clock::now() - start < 100s);  // a grace for each tick would take 200 s
  CHECK(ticks == 1000);
  is_over = true;
  poller.join();
}

TEST_CASE("a worker that idles in a timed wait is waited for when it has a job") {
  need_linux_backend();
  UnderTimeout rig(500ms);
  std::mutex mutex;
  std::condition_variable changed;
  bool has_job = false;
  std::thread worker([&] {
    std::unique_lock lock(mutex);
    changed.wait_for(lock, 1h, [&] { return has_job; });
    std::this_thread::sleep_for(2ms);
    rig.finish();
  });
  rig.runner.run_for(1s);
  {
    const std::lock_guard lock(mutex);
    has_job = true;
  }
  changed.notify_one();
  rig.runner.run();
  worker.join();
  CHECK(rig.log.text == "timeout:aborted");
}

TEST_CASE_FIXTURE(UnderTimeout, "run_for waits for the work that begins in its last instant") {
  net::thread_pool pool(1);
  AsioTimer last(io, 1s);
  last.async_wait([&](ErrorCode) {
    net::post(pool, [&, hold = runner.hold()] {
      std::this_thread::sleep_for(5ms);
      finish();
    });
  });
  runner.run_for(1s);
  CHECK(log.text == "timeout:aborted");
}

TEST_CASE("with no grace the clock does not wait") {
  UnderTimeout rig(0s);
  std::atomic<bool> is_over = false;
  std::thread job([&] {
    while (!is_over) std::this_thread::yield();
  });
  rig.runner.run();
  is_over = true;
  job.join();
  CHECK(rig.log.text == "timeout:ok");

  net::io_context other;
  CHECK_THROWS_AS(AsioSim(rig.sim, other, {.grace = -1s}), std::invalid_argument);
}

TEST_CASE("a hold covers a job on a pool") {
  Sim sim;
  net::io_context io;
  AsioSim simulation(sim, io, {.grace = 0s});
  net::thread_pool pool(1);
  AsioTimer timeout(io, 30s);
  Log log;
  timeout.async_wait(log.handler("timeout"));
  net::post(pool, [&, hold = simulation.hold()] {
    std::this_thread::sleep_for(20ms);  // real work, of any length
    net::post(io, [&] { timeout.cancel(); });
  });
  simulation.run();
  CHECK(log.text == "timeout:aborted");
}

TEST_CASE("the clock stands until every copy of a hold has gone") {
  UnderTimeout rig(0s);
  AsioTimer due(rig.io, 0s);
  std::atomic<bool> has_due_run = false;
  due.async_wait([&](ErrorCode) { has_due_run = true; });
  AsioHold hold = rig.runner.hold();
  std::thread job([&, copy = hold]() mutable {
    while (!has_due_run) std::this_thread::yield();
    std::this_thread::sleep_for(20ms);
    rig.finish();
    copy.release();
  });
  hold.release();
  rig.check_in_time();
  job.join();
}

TEST_CASE("a hold keeps a run going that has no timer and a stop still ends it") {
  Sim sim;
  net::io_context io;
  std::optional<AsioSim> runner(std::in_place, sim, io);
  const AsioHold hold = runner->hold();
  runner->run_for(0s);
  std::atomic<bool> has_begun = false;
  net::post(io, [&] { has_begun = true; });
  std::thread stopper([&] {
    while (!has_begun) std::this_thread::yield();
    std::this_thread::sleep_for(5ms);
    io.stop();
  });
  SUBCASE("run") { runner->run(); }
  SUBCASE("run_for") { runner->run_for(1h); }
  CHECK(io.stopped());
  CHECK(sim.now() == TimePoint());
  stopper.join();
  runner.reset();  // the hold outlives it
}

struct TwoContexts {
  Sim sim;
  net::io_context io;
  AsioSim runner{sim, io};
  std::unique_ptr<net::io_context> other_io = std::make_unique<net::io_context>();
  std::optional<AsioSim> other_runner{std::in_place, sim, *other_io};
  Log log;
};

TEST_CASE_FIXTURE(TwoContexts, "every context on a Sim runs whichever AsioSim is run") {
  AsioTimer timeout(io, 2s);
  AsioTimer answer(*other_io, 1s);
  timeout.async_wait(log.handler("timeout"));
  answer.async_wait([&](ErrorCode) { net::post(io, [&] { timeout.cancel(); }); });
  SUBCASE("the first") { runner.run(); }
  SUBCASE("the second") { other_runner->run(); }
  CHECK(log.text == "timeout:aborted");
  CHECK(sim.now() == TimePoint(1s));
}

TEST_CASE_FIXTURE(TwoContexts, "a run goes on when another context is stopped or destroyed") {
  AsioTimer first(io, 1s);
  AsioTimer second(io, 2s);
  second.async_wait(log.handler("second"));
  SUBCASE("stopped") {
    first.async_wait([&](ErrorCode) { other_io->stop(); });
  }
  SUBCASE("the context") {
    first.async_wait([&](ErrorCode) { other_io.reset(); });
  }
  SUBCASE("its AsioSim") {
    first.async_wait([&](ErrorCode) { other_runner.reset(); });
  }
  runner.run();
  CHECK(log.text == "second:ok");
  runner.run_for(1s);
  CHECK(sim.now() == TimePoint(3s));
}

}  // namespace
}  // namespace horolog::test
