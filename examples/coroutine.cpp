// A coroutine that reconnects with backoff, then sends heartbeats until it is told to stop.

#include <coroutine>
#include <cstdio>
#include <exception>
#include <stop_token>

#include <horolog/coro.hpp>
#include <horolog/loop.hpp>
#include <horolog/patterns/backoff.hpp>

using namespace std::chrono_literals;

// horolog has no task type. This is the least that will do; any other works as well.
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// Refuses two connections, and hangs up after three pings.
struct Peer {
  bool connect() { return ++connects > 2; }

  void ping() {
    if (++pings == 3) hang_up.request_stop();
  }

  int connects = 0;
  int pings = 0;
  std::stop_source hang_up;
};

Task keep_in_touch(horolog::Scheduler& scheduler, Peer& peer, std::stop_token stop) {
  horolog::BackoffDelays delays({.first = 5ms, .attempts = 5});
  while (!peer.connect()) {
    const auto delay = delays.next();
    if (!delay) co_return;
    if (!co_await horolog::sleep(scheduler, *delay, stop)) co_return;
  }

  horolog::AsyncTicker heartbeat(scheduler, 10ms);
  while (co_await heartbeat.next(stop)) peer.ping();
}

int main() {
  horolog::Loop loop;
  Peer peer;
  keep_in_touch(loop, peer, peer.hang_up.get_token());
  loop.run();

  std::printf("%d connects, %d pings\n", peer.connects, peer.pings);
  return peer.connects == 3 && peer.pings == 3 ? 0 : 1;
}
