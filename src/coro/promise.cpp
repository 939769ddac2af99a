#include <horolog/coro/detail/promise.hpp>

namespace horolog::detail {
namespace {

// The task whose start() is innermost on this thread's stack. That task empties it if it ends there.
constinit thread_local const PromiseBase* starting = nullptr;

}  // namespace

// Once the task has suspended, another thread may end and destroy it, so this touches it no more.
bool PromiseBase::start(std::coroutine_handle<> task, std::coroutine_handle<> caller) noexcept {
  caller_ = caller;
  const PromiseBase* const outer = std::exchange(starting, this);
  task.resume();
  return std::exchange(starting, outer) != nullptr;
}

std::coroutine_handle<> PromiseBase::next_to_run() const noexcept {
  if (starting != this) return caller_;
  starting = nullptr;
  return std::noop_coroutine();
}

}  // namespace horolog::detail
