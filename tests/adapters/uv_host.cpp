#include <exception>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <thread>

#include <horolog/adapters/uv.hpp>
#include <horolog/timer.hpp>

#include "adapters/host.hpp"
#include "adapters/refusal.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

// The arguments of the latest uv_poll_start().
uv_poll_t* polled_handle = nullptr;
uv_poll_cb poll_callback = nullptr;

#ifdef HOROLOG_TEST_CAN_REDIRECT
extern "C" int __real_uv_poll_start(uv_poll_t* handle, int events, uv_poll_cb callback);
extern "C" int __wrap_uv_poll_start(uv_poll_t* handle, int events, uv_poll_cb callback) {
  polled_handle = handle;
  poll_callback = callback;
  return __real_uv_poll_start(handle, events, callback);
}
#endif

// What libuv does when the kernel reports an error on the descriptor.
void fail_the_poll() {
  uv_poll_stop(polled_handle);
  poll_callback(polled_handle, UV_EBADF, 0);
}

void close_all(uv_loop_t& host) {
  const uv_walk_cb close = [](uv_handle_t* handle, void*) {
    if (uv_is_closing(handle) == 0) uv_close(handle, nullptr);
  };
  uv_walk(&host, close, nullptr);
}

void finish(uv_loop_t& host) {
  uv_run(&host, UV_RUN_DEFAULT);
  CHECK(uv_loop_close(&host) == 0);
}

class UvHost final : public Host {
 public:
  UvHost() {
    REQUIRE(uv_loop_init(&host_) == 0);
    uv_timer_init(&host_, &timer_);
    timer_.data = this;
  }

  ~UvHost() override {
    close_all(host_);
    finish(host_);
  }

  Driver drive(Loop& loop) override {
    return std::make_shared<UvDriver>(loop, &host_, [this](std::exception_ptr error) {
      error_ = std::move(error);
      uv_stop(&host_);
    });
  }

  void run() override {
    uv_run(&host_, UV_RUN_DEFAULT);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  void start_own_timer(std::chrono::milliseconds delay, std::function<void()> callback) override {
    callback_ = std::move(callback);
    const uv_timer_cb call = [](uv_timer_t* timer) { static_cast<UvHost*>(timer->data)->callback_(); };
    uv_timer_start(&timer_, call, static_cast<std::uint64_t>(delay.count()), 0);
  }

  void cancel_own_timer() override { uv_timer_stop(&timer_); }
  void after_fork_in_child() override { uv_loop_fork(&host_); }

 private:
  uv_loop_t host_{};
  uv_timer_t timer_{};
  std::function<void()> callback_;
  std::exception_ptr error_;
};

const bool added = add_host_kind<UvHost>("libuv");

TEST_CASE("libuv can be closed after a driver whether or not the program has begun to close its handles") {
  for (const bool walk : {false, true}) {
    uv_loop_t host;
    REQUIRE(uv_loop_init(&host) == 0);
    Loop loop;
    loop.set_timeout(1h, [] {});
    std::optional<UvDriver> driver(std::in_place, loop, &host);
    if (walk) close_all(host);
    driver.reset();
    finish(host);
  }
}

TEST_CASE("libuv runs a post from a close callback in its last pass") {
  uv_loop_t host;
  REQUIRE(uv_loop_init(&host) == 0);
  Loop loop;
  std::optional<UvDriver> driver(std::in_place, loop, &host);
  uv_idle_t handle;
  uv_idle_init(&host, &handle);
  handle.data = &loop;
  uv_close(reinterpret_cast<uv_handle_t*>(&handle),
           [](uv_handle_t* closed) { static_cast<Loop*>(closed->data)->post([] {}); });
  uv_run(&host, UV_RUN_DEFAULT);
  CHECK(loop.stats().fired == 1);
  driver.reset();
  finish(host);
}

TEST_CASE("libuv runs a post from a thread that its last I/O callback joins") {
  uv_loop_t host;
  REQUIRE(uv_loop_init(&host) == 0);
  Loop loop;
  std::optional<UvDriver> driver(std::in_place, loop, &host);
  uv_run(&host, UV_RUN_DEFAULT);
  uv_async_t shutdown;
  uv_async_init(&host, &shutdown, [](uv_async_t* handle) {
    std::thread([&] { static_cast<Loop*>(handle->data)->post([] {}); }).join();
    uv_close(reinterpret_cast<uv_handle_t*>(handle), nullptr);
  });
  shutdown.data = &loop;
  uv_async_send(&shutdown);
  uv_run(&host, UV_RUN_DEFAULT);
  CHECK(loop.stats().fired == 1);
  driver.reset();
  finish(host);
}

TEST_CASE("libuv runs a post from a thread that its last timer's callback joins") {
  static std::chrono::milliseconds delay;
  SUBCASE("that is due at once") { delay = 0ms; }
  SUBCASE("that falls due during a slow callback") { delay = 5ms; }
  uv_loop_t host;
  REQUIRE(uv_loop_init(&host) == 0);
  Loop loop;
  std::optional<UvDriver> driver(std::in_place, loop, &host);
  uv_timer_t last;
  uv_timer_init(&host, &last);
  last.data = &loop;
  uv_async_t starter;
  uv_async_init(&host, &starter, [](uv_async_t* handle) {
    const uv_timer_cb post = [](uv_timer_t* timer) {
      std::thread([&] { static_cast<Loop*>(timer->data)->post([] {}); }).join();
    };
    uv_timer_start(static_cast<uv_timer_t*>(handle->data), post, static_cast<std::uint64_t>(delay.count()),
                   0);
    std::this_thread::sleep_for(2 * delay);
    uv_close(reinterpret_cast<uv_handle_t*>(handle), nullptr);
  });
  starter.data = &last;
  uv_async_send(&starter);
  uv_run(&host, UV_RUN_DEFAULT);
  CHECK(loop.stats().fired == 1);
  driver.reset();
  close_all(host);
  finish(host);
}

TEST_CASE("libuv reports a failed poll and loses no timer") {
  need_refusals();
  UvHost host;
  Loop loop;
  Host::Driver driver = host.drive(loop);
  int runs = 0;
  Timer timer(loop, 1h, [&] { ++runs; });
  host.start_own_timer(1ms, fail_the_poll);
  CHECK_THROWS_WITH_AS(host.run(), doctest::Contains("uv_poll: Bad file descriptor"), std::system_error);
  host.run();
  CHECK(timer.pending());

  driver = host.drive(loop);
  timer.start(1ms);
  host.run();
  CHECK(runs == 1);
}

TEST_CASE("libuv must be given") {
  Loop loop;
  CHECK_THROWS_WITH_AS(UvDriver(loop, nullptr), "horolog: the host's loop is null", std::invalid_argument);
}

}  // namespace
}  // namespace horolog::test
