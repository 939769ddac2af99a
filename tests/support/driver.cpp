#include "support/driver.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include <horolog/loop.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sim.hpp>
#include <horolog/sleep.hpp>

#include "support/test.hpp"

namespace horolog::test {
namespace {

Driver::Kind next_kind() {
  auto kind = Driver::Kind::loop;
  SUBCASE("Loop") {}
  SUBCASE("Runtime") { kind = Driver::Kind::runtime; }
  SUBCASE("Sim") { kind = Driver::Kind::sim; }
  return kind;
}

void repeat_until(const std::function<bool()>& condition, const std::function<void()>& step) {
  const auto give_up = std::chrono::steady_clock::now() + 20s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) FAIL("the condition never came to hold");
    step();
  }
}

}  // namespace

struct Driver::Errors {
  std::mutex mutex;
  std::exception_ptr first;
};

Driver::Driver() : Driver(next_kind()) {}

Driver::Driver(Kind kind) : kind_(kind), errors_(std::make_unique<Errors>()) {
  const auto keep = [errors = errors_.get()](std::exception_ptr error) {
    const std::lock_guard guard(errors->mutex);
    if (!errors->first) errors->first = std::move(error);
  };
  switch (kind) {
    case Kind::loop: scheduler_ = std::make_unique<Loop>(); break;
    case Kind::runtime:
      scheduler_ = std::make_unique<Runtime>(RuntimeOptions{.shards = 1, .on_error = keep});
      break;
    case Kind::sim: scheduler_ = std::make_unique<Sim>(); break;
  }
}

Driver::~Driver() {
  scheduler_.reset();
  if (errors_->first) FAIL_CHECK("a callback threw, and the test did not notice");
}

void Driver::run() {
  switch (kind_) {
    case Kind::loop: static_cast<Loop&>(**this).run(); break;
    case Kind::runtime: static_cast<Runtime&>(**this).wait_idle(); break;
    case Kind::sim: static_cast<Sim&>(**this).run(); break;
  }
  const std::lock_guard guard(errors_->mutex);
  if (errors_->first) std::rethrow_exception(std::exchange(errors_->first, nullptr));
}

void Driver::run_for(Duration span) {
  switch (kind_) {
    case Kind::loop: static_cast<Loop&>(**this).run_for(span); break;
    case Kind::runtime:
      sleep_for(**this, span);
      inside([] {});
      break;
    case Kind::sim: static_cast<Sim&>(**this).advance(span); break;
  }
}

void Driver::run_until(const std::function<bool()>& condition) {
  repeat_until(condition, [this] {
    if (kind_ != Kind::runtime) run_for(100us);
    if (kind_ != Kind::loop) std::this_thread::sleep_for(20us);
  });
}

void Driver::inside(const std::function<void()>& function) {
  std::atomic<bool> done = false;
  scheduler_->post([&] {
    function();
    done = true;
  });
  repeat_until([&] { return done.load(); },
               [this] {
                 switch (kind_) {
                   case Kind::loop: static_cast<Loop&>(**this).poll(); break;
                   case Kind::runtime: std::this_thread::sleep_for(20us); break;
                   case Kind::sim: static_cast<Sim&>(**this).advance(0s); break;
                 }
               });
}

void Driver::work_for(Duration span) const {
  if (kind_ != Kind::sim) sleep_for(**this, span);
}

void wait_for(const std::function<bool()>& condition) {
  repeat_until(condition, [] { std::this_thread::sleep_for(20us); });
}

}  // namespace horolog::test
