// Two requests inside libevent, each with a timeout. One is answered, and the other is not.

#include <cstdio>
#include <memory>

#include <horolog/adapters/libevent.hpp>
#include <horolog/timer.hpp>

using namespace std::chrono_literals;

struct Request {
  enum class State { waiting, answered, timed_out };

  Request(horolog::Scheduler& scheduler, horolog::Duration limit)
      : timeout(scheduler, limit, [this] { state = State::timed_out; }) {}

  void on_reply() {
    if (timeout.stop()) state = State::answered;  // false: too late, the timeout has won
  }

  State state = State::waiting;
  horolog::Timer timeout;
};

int main() {
#ifdef _WIN32
  WSADATA winsock;
  WSAStartup(MAKEWORD(2, 2), &winsock);  // libevent needs it
#endif
  const std::unique_ptr<event_base, void (*)(event_base*)> base(event_base_new(), event_base_free);
  horolog::Loop loop;
  const horolog::LibeventDriver driver(loop, base.get());

  Request quick(loop, 30s);
  Request lost(loop, 20ms);
  const auto reply = [](evutil_socket_t, short, void* request) {
    static_cast<Request*>(request)->on_reply();
  };
  event_base_once(base.get(), -1, EV_TIMEOUT, reply, &quick, nullptr);
  event_base_dispatch(base.get());

  const bool right = quick.state == Request::State::answered && lost.state == Request::State::timed_out;
  std::puts(right ? "one answered, one timed out" : "unexpected outcome");
  return right ? 0 : 1;
}
