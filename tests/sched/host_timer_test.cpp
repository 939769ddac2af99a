// A Loop in a host that has a timer of its own, and watches no descriptor.

#include <atomic>
#include <thread>

#include <horolog/horolog.hpp>

#include "support/test.hpp"

namespace horolog::test {
namespace {

struct TimerHost : LoopHost {
  TimerHost() { loop.set_host(*this, HostWaits::on_its_timer); }
  virtual ~TimerHost() { loop.remove_host(); }

  void on_pending_changed(bool any_pending) noexcept override { is_busy = any_pending; }
  void on_next_poll_in(Duration span) noexcept override { next_poll = span.get(); }
  void on_posted() noexcept override { ++wakes; }
  void on_loop_destroyed() noexcept override {}

  int polls_until_idle() {
    int polls = 0;
    for (; is_busy; ++polls) {
      sleep_for(next_poll);
      loop.poll();
    }
    return polls;
  }

  bool is_busy = false;
  std::chrono::nanoseconds next_poll{-1};
  std::atomic<int> wakes = 0;
  Loop loop;
};

TEST_CASE_FIXTURE(TimerHost, "a host with a timer hears of each earlier deadline") {
  CHECK(next_poll == std::chrono::nanoseconds::max());
  Timer distant(loop, 2h, [] {});
  CHECK(next_poll > 1h);
  CHECK(next_poll <= 2h + 1ms);
  const TimePoint start = loop.now();
  const Timer soon(loop, 3ms, [&] {
    CHECK(loop.now() >= start + 3ms);
    distant.stop();
  });
  CHECK(next_poll <= 3ms);
  CHECK(polls_until_idle() <= 2);
  CHECK(next_poll == std::chrono::nanoseconds::max());
}

TEST_CASE_FIXTURE(TimerHost, "a host with a timer serves wall timers and looks at that clock each second") {
  WallTimer timer(loop, 1h, [] {});
  CHECK(next_poll <= 1s);
  timer.start(30ms);
  CHECK(next_poll <= 30ms);
  polls_until_idle();
  CHECK(loop.stats().fired == 1);
}

TEST_CASE_FIXTURE(TimerHost, "a host with a timer is woken for posts and interrupts") {
  InterruptibleTimer timer(loop, [] {});
  CHECK(timer.start_at(TimePoint::max()));
  std::jthread([&] {
    loop.post([] {});
    timer.interrupt();
  }).join();
  CHECK(wakes == 2);
  CHECK(loop.poll() == 2);
  CHECK(!is_busy);
}

TEST_CASE_FIXTURE(TimerHost, "a Loop runs by itself again once its host has gone") {
  const Timer first(loop, 2ms, [] {});
  loop.remove_host();
  const Timer second(loop, 1ms, [] {});
  const WallTimer third(loop, 3ms, [] {});
  loop.run();
  CHECK(loop.stats().fired == 3);
}

}  // namespace
}  // namespace horolog::test
