#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <stdexcept>

#include <horolog/adapters/libevent.hpp>

#include "adapters/host.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using Base = std::unique_ptr<event_base, decltype(&event_base_free)>;

// libevent then aborts on any misuse of an event.
Base checked_base() {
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
    const timeval span{.tv_sec = delay / 1s, .tv_usec = delay % 1s / 1us};
    evtimer_add(timer_.get(), &span);
  }

  void cancel_own_timer() override { evtimer_del(timer_.get()); }
  void after_fork_in_child() override { event_reinit(base_.get()); }

 private:
  static void call(evutil_socket_t, short, void* host) { static_cast<LibeventHost*>(host)->callback_(); }

  Base base_ = checked_base();
  std::unique_ptr<event, decltype(&event_free)> timer_{evtimer_new(base_.get(), call, this), event_free};
  std::function<void()> callback_;
  std::exception_ptr error_;
};

const bool added = add_host_kind<LibeventHost>("libevent");

TEST_CASE("libevent can still be given priorities once it has a driver") {
  const Base base = checked_base();
  Loop loop;
  const LibeventDriver driver(loop, base.get());
  CHECK(event_base_priority_init(base.get(), 3) == 0);
  loop.post([] {});
  event_base_dispatch(base.get());
  CHECK(loop.stats().fired == 1);
}

TEST_CASE("libevent without on_error ends the program rather than let an exception cross it") {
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
}

}  // namespace
}  // namespace horolog::test
