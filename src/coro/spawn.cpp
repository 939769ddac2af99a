// A spawned task is owned by a timeout that never comes. That keeps the scheduler going, and has it destroy
// the task when it is destroyed itself.

#include <chrono>
#include <exception>
#include <memory>
#include <optional>

#include <horolog/coro/detail/resumption.hpp>
#include <horolog/coro/task.hpp>
#include <horolog/sched/interruptible_timer.hpp>

namespace horolog::coro {
namespace {

// The outermost coroutine of a spawned task.
struct Root {
  struct promise_type {
    promise_type(Scheduler& its_scheduler, Task<>& /*task*/)
        : scheduler(its_scheduler), ending(its_scheduler, [this] { end(); }) {}

    // A foreign awaiter may have moved the task to any thread, and an interrupt is safe from there.
    struct ReportEnd : std::suspend_always {
      void await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        self.promise().ending.interrupt();
      }
    };

    Root get_return_object() noexcept { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ReportEnd final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { error = std::current_exception(); }

    [[nodiscard]] detail::TaskId id() const noexcept { return {&scheduler, owner}; }

    void end() {
      const std::exception_ptr thrown = error;
      scheduler.clear(owner);  // which destroys this
      if (thrown) std::rethrow_exception(thrown);
    }

    Scheduler& scheduler;
    TimerId owner;
    std::exception_ptr error;
    InterruptibleTimer ending;
  };

  std::coroutine_handle<promise_type> frame;
};

struct DestroyRoot {
  void operator()(Root::promise_type* promise) const noexcept {
    detail::Resumption::destroy(promise->id(),
                                std::coroutine_handle<Root::promise_type>::from_promise(*promise));
  }
};

Root run_to_the_end(Scheduler& /*scheduler*/, Task<> task) { co_await task; }

void start(Scheduler& scheduler, Task<> task) {
  const auto frame = run_to_the_end(scheduler, std::move(task)).frame;
  Root::promise_type& promise = frame.promise();
  std::unique_ptr<Root::promise_type, DestroyRoot> owned(&promise);
  static_cast<void>(promise.ending.start_at(TimePoint::max()));
  const TimerId owner = scheduler.set_timeout(std::chrono::nanoseconds::max(), [kept = std::move(owned)] {});
  if (!owner) return;  // the scheduler is being destroyed, and has dropped it
  promise.owner = owner;
  detail::Resumption(frame, promise.id()).resume(scheduler);
}

}  // namespace

void spawn(Scheduler& scheduler, Task<> task) {
  if (!task.can_start())
    detail::throw_invalid_argument("the Task to spawn is empty, or has been awaited before");
  scheduler.post([&scheduler, kept = std::move(task)]() mutable { start(scheduler, std::move(kept)); });
}

}  // namespace horolog::coro
