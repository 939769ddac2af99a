// What every adapter promises, against the real libraries. A host that lingers hangs its test.

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <thread>

#include <horolog/patterns/deadline.hpp>
#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>
#include <horolog/wall_timer.hpp>

#include "adapters/host.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

struct Setting {
  std::unique_ptr<Host> host;
  LoopOptions options;
};

// Opens one subcase for each host. On Linux there is another for a Loop with no descriptor, as on other
// systems.
Setting next_setting() {
  Setting setting;
  for (const HostKind& kind : host_kinds()) {
    SUBCASE(kind.name) {
      setting.host = kind.make();
#ifdef HOROLOG_LINUX
      SUBCASE("by its descriptor") {}
      SUBCASE("by the host's timer") { setting.options.wake = Wake::poll; }
#endif
    }
  }
  return setting;
}

struct Count {
  int* runs;
  void operator()() const { ++*runs; }
};

struct Hosted : Setting {
  Hosted() : Setting(next_setting()) {}

  std::unique_ptr<Loop> loop = std::make_unique<Loop>(options);
  Host::Driver driver = host->drive(*loop);
  TimePoint start = loop->now();
  int runs = 0;
  Count count{&runs};
};

TEST_CASE_FIXTURE(Hosted, "pending timers keep the host going and fire in order and never early") {
  for (int index = 0; index < 20; ++index) {
    loop->set_timeout(index * 300us, [this, index] {
      CHECK(runs++ == index);
      CHECK(loop->now() >= start + index * 300us);
    });
  }
  host->run();
  CHECK(runs == 20);

  const WallTimer alarm(*loop, 1ms, count);
  host->run();
  CHECK(runs == 21);
}

TEST_CASE_FIXTURE(Hosted, "an idle driver lets the host return") {
  host->run();
  Timer timer(*loop, 1h, count);
  timer.stop();
  host->run();
  CHECK(runs == 0);
}

TEST_CASE_FIXTURE(Hosted, "stopping the last timer lets the host return") {
  Timer timer(*loop, std::chrono::hours::max(), count);
  host->start_own_timer(1ms, [&] { CHECK(timer.stop()); });
  host->run();

  Ticker ticker(*loop, 200us, [&] {
    if (++runs == 3) ticker.stop();
  });
  host->run();
  CHECK(runs == 3);
}

TEST_CASE_FIXTURE(Hosted, "a timer that the host's callback starts fires") {
  Timer timer(*loop, count);
  const auto restart = [&] {
    timer.stop();
    timer.start(1ms);
  };
  host->start_own_timer(1ms, restart);
  host->run();
  CHECK(runs == 1);

  timer.start(1h);
  host->start_own_timer(1ms, restart);
  host->run();
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Hosted, "a post from the host's thread is never stranded") {
  loop->post(count);
  host->run();
  CHECK(runs == 1);

  loop->post(count);
  host->run();
  CHECK(runs == 2);

  host->start_own_timer(1ms, [&] { loop->post([&] { loop->post(count); }); });
  host->run();
  CHECK(runs == 3);
}

TEST_CASE_FIXTURE(Hosted, "a post that replaces the only timer is not stranded") {
  Timer timer(*loop, 1h, count);
  host->start_own_timer(1ms, [&] {
    timer.stop();
    loop->post(count);
  });
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "a post that the program has run itself does not keep the host going") {
  host->run();
  loop->post(count);
  CHECK(loop->poll() == 1);
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "posts from the thread that made the driver wake a host that another runs") {
  host->start_own_timer(20s, [] { FAIL_CHECK("the posts did not wake the host"); });
  std::thread runner([&] { host->run(); });
  for (int index = 0; index < 200; ++index) {
    if (index % 50 == 0) std::this_thread::sleep_for(1ms);
    loop->post([&, index] { CHECK(runs++ == index); });
  }
  loop->post([&] { host->cancel_own_timer(); });
  runner.join();
  CHECK(runs == 200);
}

TEST_CASE_FIXTURE(Hosted, "a post from another thread wakes a host whose Loops have long been idle") {
  Loop other(options);
  const Host::Driver other_driver = host->drive(other);
  host->start_own_timer(20s, [] { FAIL_CHECK("the post did not wake the host"); });
  const std::jthread poster([&] {
    std::this_thread::sleep_for(350ms);
    loop->post([&] {
      ++runs;
      host->cancel_own_timer();
    });
  });
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "idle drivers let the host return after its own last event") {
  Loop other(options);
  const Host::Driver other_driver = host->drive(other);
  host->start_own_timer(5ms, count);
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "a stop from another thread releases the host") {
  Deadline deadline(*loop, 1h);
  std::jthread stopper;
  host->start_own_timer(1ms, [&] { stopper = std::jthread([&] { deadline.cancel(); }); });
  host->run();
  CHECK(loop->pending() == 0);
}

TEST_CASE_FIXTURE(Hosted, "endless zero delays and posts do not starve the host") {
  bool served = false;
  Timer timer(*loop, 0s, [&] {
    if (!served) timer.start(0s);
  });
  std::function<void()> repost = [&] {
    if (!served) loop->post(std::ref(repost));
  };
  repost();
  host->start_own_timer(2ms, [&] { served = true; });
  host->run();
  CHECK(served);
}

TEST_CASE_FIXTURE(Hosted, "an exception from a callback loses no timer") {
  loop->set_timeout(0s, [] { throw std::runtime_error("failed"); });
  loop->set_timeout(0s, count);
  loop->set_timeout(2ms, count);
  CHECK_THROWS_WITH(host->run(), "failed");
  host->run();
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Hosted, "timers and posts outlast their driver") {
  loop->set_timeout(0s, count);
  loop->post(count);
  driver.reset();
  host->run();
  CHECK(runs == 0);
  driver = host->drive(*loop);
  host->run();
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Hosted, "a callback may destroy or replace the driver") {
  Timer timer(*loop, 1h, count);
  loop->post([&] { driver.reset(); });
  host->run();
  CHECK(timer.pending());

  driver = host->drive(*loop);
  loop->post([&] {
    driver.reset();
    driver = host->drive(*loop);
    timer.start(1ms);
  });
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "the host's callback may destroy the driver while a timer is due") {
  host->start_own_timer(1ms, [&] {
    loop->set_timeout(0s, count);
    driver.reset();
  });
  host->run();
  CHECK(runs == 0);
  CHECK(loop->pending() == 1);
}

TEST_CASE_FIXTURE(Hosted, "the Loop may be destroyed before its driver and from a callback") {
  loop->set_timeout(1h, count);
  loop->post(count);
  loop.reset();
  host->run();

  loop = std::make_unique<Loop>(options);  // likely to reuse the descriptor's number
  driver = host->drive(*loop);
  loop->set_timeout(0s, [&] {
    ++runs;
    loop.reset();
  });
  loop->set_timeout(0s, count);
  host->run();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Hosted, "a host that has run out of work may be destroyed first") {
  const Timer timer(*loop, 1ms, count);
  host->run();
  host.reset();
  driver.reset();
  loop->post(count);
  loop->run();
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Hosted, "a Loop that has work carries on when its host is destroyed") {
  host->run();
  Timer timer(*loop, 1h, count);
  loop->post(count);
  if (!host->may_go_before_a_busy_loop()) driver.reset();
  host.reset();
  timer.stop();
  loop->run();
  loop->post(count);
  timer.start(0s);
  loop->run();
  CHECK(runs == 3);
}

TEST_CASE_FIXTURE(Hosted, "one host drives several Loops but a Loop has one driver") {
  CHECK_THROWS_WITH_AS(host->drive(*loop), "horolog: this Loop already has a host", std::logic_error);

  Loop other(options);
  const Host::Driver other_driver = host->drive(other);
  loop->set_timeout(1ms, [&] { other.post(count); });
  other.set_timeout(0s, count);
  host->run();
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Hosted, "after a fork both processes serve their own timers") {
#if !defined(_WIN32)
  loop->set_timeout(0s, [&] { loop->set_timeout(1ms, [] { throw std::runtime_error("pause"); }); });
  Timer timer(*loop, 1h, count);
  CHECK_THROWS(host->run());  // by now the kernel knows of the descriptor
  timer.start(3ms);

  host->before_fork();
  const pid_t child = ::fork();
  if (child == 0) {
    host->after_fork_in_child();
    loop->post([] {});
    host->run();
    driver.reset();
    std::_Exit(runs);
  }
  host->after_fork_in_parent();
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == 1);
  host->run();
  CHECK(runs == 1);
#else
  skip("there is no fork");
#endif
}

TEST_CASE_FIXTURE(Hosted, "unreferenced timers fire while the host runs but do not keep it going") {
  Ticker ticker(*loop, 1ms, [&] {
    if (++runs == 3) host->cancel_own_timer();
  });
  ticker.unref();
  host->start_own_timer(20s, [] { FAIL_CHECK("the unreferenced ticker was not served"); });
  host->run();
  CHECK(runs >= 3);
  CHECK(ticker.pending());

  Timer timer(*loop, 1h, count);
  host->start_own_timer(1ms, [&] { timer.unref(); });
  host->run();
  CHECK(timer.pending());
}

}  // namespace
}  // namespace horolog::test
