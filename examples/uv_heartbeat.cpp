// A heartbeat inside libuv, which returns once the heartbeat has stopped.

#include <cstdio>

#include <horolog/adapters/uv.hpp>
#include <horolog/ticker.hpp>

using namespace std::chrono_literals;

int main() {
  uv_loop_t* const host = uv_default_loop();
  int unanswered = 0;  // a reply would set this back to zero
  {
    horolog::Loop loop;
    const horolog::UvDriver driver(loop, host);
    horolog::Ticker heartbeat(loop, 10ms, [&] {
      std::puts("ping");
      if (++unanswered == 3) heartbeat.stop();
    });
    uv_run(host, UV_RUN_DEFAULT);
  }
  uv_run(host, UV_RUN_NOWAIT);  // lets libuv finish closing the driver's handles
  const int status = uv_loop_close(host);

  return status == 0 && unanswered == 3 ? 0 : 1;
}
