// An asio_executor, an AsioDriver and an AsioSim in a forked child.

#include <functional>
#include <thread>

#include <horolog/horolog.hpp>
#ifdef HOROLOG_TEST_CRON
#include <horolog/cron/job.hpp>
#endif

#include "asio/flavour.hpp"
#include "support/process.hpp"

namespace horolog::test {
namespace {

struct ForkingContext {
  bool passes_in_child(const std::function<void()>& body) {
    io.notify_fork(net::io_context::fork_prepare);
    Child child([&] {
      io.notify_fork(net::io_context::fork_child);
      body();
    });
    io.notify_fork(net::io_context::fork_parent);
    return child.passed();
  }

  // Whether run() would return.
  bool runs_dry() {
    io.poll();
    const bool has_stopped = io.stopped();
    io.restart();
    return has_stopped;
  }

  net::io_context io;
  Executor executor = asio_executor(io.get_executor());
  int runs = 0;
};

TEST_CASE_FIXTURE(ForkingContext, "an ExecutorTimer that a child's Runtime forgot is no work until a start") {
  need_threads_after_fork();
  Runtime runtime;
  ExecutorTimer timer(runtime, executor, 1h, [&] { ++runs; });
  CHECK(passes_in_child([&] {
    CHECK(runs_dry());
    CHECK_FALSE(timer.start(5ms));
    io.run();
    CHECK(runs == 1);
  }));
  CHECK(!runs_dry());
}

TEST_CASE_FIXTURE(ForkingContext, "an ExecutorTimer on a Loop is still work in a child") {
  Loop loop;
  const ExecutorTimer timer(loop, executor, 1h, [] {});
  CHECK(passes_in_child([&] {
    CHECK(timer.pending());
    CHECK(!runs_dry());
  }));
}

TEST_CASE_FIXTURE(ForkingContext, "an unreferenced timer of a Loop that Asio runs fires in a child") {
  need_threads_after_fork();
  Loop loop;
  const AsioDriver driver(loop, io);
  auto work = net::make_work_guard(io);
  Timer timer(loop, 200ms, [&] { work.reset(); });
  timer.unref();
  io.poll();
  CHECK(passes_in_child([&] {
    io.run_for(20s);
    CHECK_FALSE(work.owns_work());
  }));
}

TEST_CASE_FIXTURE(ForkingContext, "in a child an AsioSim waits for the child's threads") {
  need_linux_backend();
  need_threads_after_fork();
  Sim sim;
  AsioSim simulation(sim, io, {.grace = 3s});
  simulation.run_for(1s);
  CHECK(passes_in_child([&] {
    AsioTimer timeout(io, 30s);
    Log log;
    timeout.async_wait(log.handler("timeout"));
    const std::jthread job([&] {
      std::this_thread::sleep_for(5ms);
      net::post(io, [&] { timeout.cancel(); });
    });
    simulation.run();
    CHECK(log.text == "timeout:aborted");
  }));
}

#ifdef HOROLOG_TEST_CRON
TEST_CASE_FIXTURE(ForkingContext, "a cron job that a child's Runtime forgot has ended and is no work") {
  const char* schedule = "0 0 29 2 *";
  SUBCASE("by the calendar") {}
  SUBCASE("by a period") { schedule = "@every 1h"; }
  Runtime runtime;
  cron::Job job(runtime, cron::Schedule::parse(schedule), [] {}, {.executor = executor});
  CHECK(passes_in_child([&] {
    CHECK(runs_dry());
    CHECK_FALSE(job.next_due().has_value());
    CHECK_FALSE(job.stop());
  }));
  CHECK(!runs_dry());
}
#endif

}  // namespace
}  // namespace horolog::test
