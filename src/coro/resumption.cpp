#include <horolog/coro/detail/resumption.hpp>

#include <utility>

#include <horolog/detail/service.hpp>

namespace horolog::detail {
namespace {

// One call of resume(). They nest when a coroutine drives another scheduler.
struct Resuming {
  explicit Resuming(TaskId its_task) noexcept : task(its_task), outer(std::exchange(innermost, this)) {}
  Resuming(const Resuming&) = delete;
  Resuming& operator=(const Resuming&) = delete;

  ~Resuming() {
    innermost = outer;
    if (doomed) doomed.destroy();
  }

  static inline constinit thread_local Resuming* innermost = nullptr;

  TaskId task;
  Resuming* outer;
  std::coroutine_handle<> doomed;
};

}  // namespace

void Resumption::suspend(std::coroutine_handle<> coroutine) noexcept {
  coroutine_ = coroutine;
  task_ = Resuming::innermost != nullptr ? Resuming::innermost->task : TaskId();
}

// The exit ends the timeouts of Runtime::global(), and a task goes no further than the one that owns it.
void Resumption::resume(Scheduler& scheduler) const {
  if (task_.scheduler == &scheduler && has_begun_to_exit() && !scheduler.ref(task_.owner)) return;
  const Resuming resuming(task_);
  coroutine_.resume();
}

void Resumption::destroy(TaskId task, std::coroutine_handle<> frame) noexcept {
  for (Resuming* each = Resuming::innermost; each != nullptr; each = each->outer) {
    if (each->task.scheduler == task.scheduler && each->task.owner == task.owner) {
      each->doomed = frame;
      return;
    }
  }
  frame.destroy();
}

}  // namespace horolog::detail
