#include <future>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "race/workloads.hpp"

namespace bench {
namespace {

template <int concurrency_hint>
struct Asio {
  struct Timer : asio::steady_timer {
    explicit Timer(Asio& owner) : asio::steady_timer(owner.context) {}
  };

  void start(Timer& timer, Ns delay) {
    timer.expires_after(delay);  // cancels a pending wait, whose handler still has to run
    timer.async_wait([](asio::error_code error) {
      if (!error) fired();
    });
  }

  void restart(Timer& timer, Ns delay) { start(timer, delay); }
  void stop(Timer& timer) { timer.cancel(); }

  asio::io_context context{concurrency_hint};
  asio::executor_work_guard<asio::io_context::executor_type> work_guard{context.get_executor()};
};

struct Loop : Asio<1> {
  void turn(auto work) {
    asio::post(context, work);
    context.poll();
  }

  // Asio has no "one iteration": this takes one handler, and all that were queued along with it.
  void wait() {
    context.run_one();
    bool caught_up = false;
    asio::post(context, [&] { caught_up = true; });
    while (!caught_up) context.run_one();
  }
};

struct Threaded : Asio<ASIO_CONCURRENCY_HINT_DEFAULT> {
  ~Threaded() { context.stop(); }

  void flush() {
    std::promise<void> promise;
    const std::future<void> caught_up = promise.get_future();
    asio::post(context, [owned = std::move(promise)]() mutable { owned.set_value(); });
    caught_up.wait();
  }

  std::jthread thread{[this] { context.run(); }};
};

}  // namespace

bool serve_any_variant(const Request& request) {
  return serve<Loop>(request, "asio") || serve<Threaded>(request, "asio-thread");
}

}  // namespace bench
