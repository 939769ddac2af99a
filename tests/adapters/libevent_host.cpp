#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <exception>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

#include <horolog/adapters/libevent.hpp>
#include <horolog/timer.hpp>

#include "adapters/host.hpp"
#include "adapters/refusal.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

#ifdef HOROLOG_TEST_CAN_REDIRECT
extern "C" int __real_event_add(event* added, const timeval* timeout);
extern "C" int __wrap_event_add(event* added, const timeval* timeout) {
  if (!Refusal::covers(event_get_fd(added))) return __real_event_add(added, timeout);
  errno = ENOSPC;
  return -1;
}
#endif

using Base = std::unique_ptr<event_base, decltype(&event_base_free)>;

// libevent then aborts on any misuse of an event.
Base checked_base() {
#ifdef _WIN32
  WSADATA winsock;
  REQUIRE(WSAStartup(MAKEWORD(2, 2), &winsock) == 0);
#endif
  [[maybe_unused]] static const bool checking = (event_enable_debug_mode(), true);
  return {event_base_new(), event_base_free};
}

class LibeventHost final : public Host {
 public:
  Driver drive(Loop& loop) override {
    return std::make_shared<LibeventDriver>(loop, base_.get(), [this](std::exception_ptr error) {
      error_ = std::move(error);
      event_base_loopbreak(base_.get());
    });
  }

  void run() override {
    event_base_dispatch(base_.get());
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  void start_own_timer(std::chrono::milliseconds delay, std::function<void()> callback) override {
    callback_ = std::move(callback);
    const timeval span{.tv_sec = static_cast<int>(delay / 1s), .tv_usec = static_cast<int>(delay % 1s / 1us)};
    evtimer_add(timer_.get(), &span);
  }

  void cancel_own_timer() override { evtimer_del(timer_.get()); }
  [[nodiscard]] bool may_go_before_a_busy_loop() const override { return false; }
  void after_fork_in_child() override { event_reinit(base_.get()); }

 private:
  static void call(evutil_socket_t, short, void* host) { static_cast<LibeventHost*>(host)->callback_(); }

  Base base_ = checked_base();
  std::unique_ptr<event, decltype(&event_free)> timer_{evtimer_new(base_.get(), call, this), event_free};
  std::function<void()> callback_;
  std::exception_ptr error_;
};

const bool added = add_host_kind<LibeventHost>("libevent");

TEST_CASE("libevent can still be given priorities once it has a driver, and is then not starved") {
  const Base base = checked_base();
  Loop loop;
  const LibeventDriver driver(loop, base.get());
  CHECK(event_base_priority_init(base.get(), 3) == 0);

  bool has_own_event_run = false;
  const timeval soon{.tv_sec = 0, .tv_usec = 1000};
  const event_callback_fn note = [](evutil_socket_t, short, void* flag) { *static_cast<bool*>(flag) = true; };
  REQUIRE(event_base_once(base.get(), -1, EV_TIMEOUT, note, &has_own_event_run, &soon) == 0);
  const TimePoint patience_ends = loop.now() + 20s;
  Timer endless(loop, 0s, [&] {
    if (!has_own_event_run && loop.now() < patience_ends) endless.start(0s);
  });
  event_base_dispatch(base.get());
  CHECK(loop.stats().fired >= 1);
  CHECK(loop.now() < patience_ends);
}

TEST_CASE("libevent wakes for a post beside few or many events and returns once they are gone") {
  for (const int event_count : {1, 100}) {
    const Base base = checked_base();
    Loop loop;
    const LibeventDriver driver(loop, base.get());
    // For signals libevent adds an event of its own, which stays when these have gone.
    const event_callback_fn ignore = [](evutil_socket_t, short, void*) {};
    std::vector<std::unique_ptr<event, decltype(&event_free)>> events;
    for (int index = 0; index < event_count; ++index) {
      events.emplace_back(evsignal_new(base.get(), SIGTERM, ignore, nullptr), event_free);
      REQUIRE(evsignal_add(events.back().get(), nullptr) == 0);
    }
    const std::jthread poster([&] {
      std::this_thread::sleep_for(20ms);
      loop.post([&] { events.clear(); });
    });
    event_base_dispatch(base.get());
    CHECK(events.empty());
  }
}

TEST_CASE("libevent runs a post that came after it ran out of events once the Loop has work again") {
  LibeventHost host;
  Loop loop;
  const Host::Driver driver = host.drive(loop);
  host.run();
  int runs = 0;
  std::thread([&] { loop.post([&] { ++runs; }); }).join();
  loop.post([&] { ++runs; });
  host.run();
  CHECK(runs == 2);
}

// A Loop whose base has run out of events. On Linux there is also one with no descriptor, as elsewhere.
struct AfterADispatch {
  static LoopOptions next_options() {
    LoopOptions options;
#ifdef HOROLOG_LINUX
    SUBCASE("by its descriptor") {}
    SUBCASE("by the host's timer") { options.wake = Wake::poll; }
#endif
    return options;
  }

  AfterADispatch() { event_base_dispatch(base.get()); }

  void give_up_after_a_while() const {
    const timeval patience{.tv_sec = 20, .tv_usec = 0};
    event_base_loopexit(base.get(), &patience);
  }

  Base base = checked_base();
  Loop loop{next_options()};
  LibeventDriver driver{loop, base.get()};
  int runs = 0;
};

TEST_CASE_FIXTURE(AfterADispatch, "libevent wakes for each post while it waits with no events") {
  const std::jthread poster([&] {
    for (int count = 0; count < 3; ++count) {
      std::this_thread::sleep_for(20ms);
      loop.post([&] {
        if (++runs == 3) event_base_loopbreak(base.get());
      });
    }
  });
  event_base_loop(base.get(), EVLOOP_NO_EXIT_ON_EMPTY);
  CHECK(runs == 3);
}

TEST_CASE_FIXTURE(AfterADispatch, "libevent counts a post from between two dispatches as the one pass") {
  std::thread([&] { loop.post([&] { ++runs; }); }).join();
  give_up_after_a_while();
  event_base_loop(base.get(), EVLOOP_ONCE);
  CHECK(runs == 1);
  CHECK(event_base_got_exit(base.get()) == 0);
}

TEST_CASE_FIXTURE(AfterADispatch, "libevent serves an unreferenced timer after it ran out of events") {
  Timer timer(loop, 50ms, [&] {
    ++runs;
    event_base_loopbreak(base.get());
  });
  timer.unref();
  event_base_dispatch(base.get());
  give_up_after_a_while();
  if (runs == 0) event_base_dispatch(base.get());  // on a slow machine the first may have served it
  CHECK(runs == 1);
}

TEST_CASE("libevent returns although it has many idle drivers") {
  const Base base = checked_base();
  std::deque<Loop> loops(20);
  std::deque<LibeventDriver> drivers;
  for (Loop& loop : loops) drivers.emplace_back(loop, base.get());
  CHECK(event_base_dispatch(base.get()) == 1);
}

TEST_CASE("libevent reports a failed event_add and loses no timer") {
  need_refusals();
  LibeventHost host;
  Loop loop;
  Host::Driver driver = host.drive(loop);
  host.run();
  int runs = 0;
  Timer timer(loop, [&] { ++runs; });
  {
    const Refusal refusal(loop.fd());
    timer.start(1h);
    CHECK_THROWS_WITH_AS(host.run(), doctest::Contains("event_add: No space left"), std::system_error);
    host.run();
    CHECK(timer.pending());
    driver.reset();
    CHECK_THROWS_WITH_AS(host.drive(loop), doctest::Contains("event_add: No space left"), std::system_error);
  }

  driver = host.drive(loop);
  timer.start(1ms);
  host.run();
  CHECK(runs == 1);
}

TEST_CASE("libevent without on_error ends the program rather than let an exception cross it") {
#if !defined(_WIN32)
  constexpr int terminated = 42;
  const pid_t child = ::fork();
  if (child == 0) {
    std::set_terminate([] { std::_Exit(terminated); });
    const Base base = checked_base();
    Loop loop;
    const LibeventDriver driver(loop, base.get());
    loop.post([] { throw std::runtime_error("failed"); });
    CHECK_NOTHROW(event_base_dispatch(base.get()));
    std::_Exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == terminated);
#else
  skip("there is no fork");
#endif
}

}  // namespace
}  // namespace horolog::test
