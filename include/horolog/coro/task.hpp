// A small coroutine type, for programs that have no other. Our awaiters work in any other type as well.
// Start:    a Task is lazy. It runs when it is awaited, which it may be once, or when it has been spawned.
// Errors:   an exception goes to whoever awaits the Task. Awaiting one that is empty or has been awaited
// before
//           throws std::logic_error.
// Lifetime: destroying a Task destroys its coroutine, which cancels the wait that it is in. A coroutine keeps
//           its parameters, but not the captures of a lambda, nor what its references refer to.
// Cost:     one allocation, for the frame.
//
//   horolog::coro::Task<int> answer(horolog::Scheduler& scheduler) {
//     co_await horolog::sleep(scheduler, 1s);
//     co_return 42;
//   }
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <coroutine>
#include <type_traits>
#include <utility>

#include <horolog/coro/detail/promise.hpp>
#include <horolog/scheduler.hpp>

namespace horolog::coro {

template <class T = void>
class [[nodiscard("a Task runs only when it is co_awaited or spawned")]] Task {
  static_assert(!std::is_reference_v<T>, "a Task gives a value; use a pointer in place of a reference");

 public:
  using value_type = T;

  struct promise_type : detail::Promise<T> {
    Task get_return_object() noexcept { return Task(Frame::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}

  Task& operator=(Task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }

  ~Task() {
    if (frame_) frame_.destroy();
  }

  // False once it has been moved from, or awaited.
  [[nodiscard]] bool can_start() const noexcept { return frame_ && !frame_.promise().was_started(); }

  auto operator co_await() noexcept { return Awaiter{*this}; }

 private:
  using Frame = std::coroutine_handle<promise_type>;

  struct Awaiter {
    [[nodiscard]] bool await_ready() const {
      if (!task.can_start()) detail::throw_logic_error("this Task is empty, or has been awaited before");
      return false;
    }

    bool await_suspend(std::coroutine_handle<> caller) noexcept {
      return task.frame_.promise().start(task.frame_, caller);
    }

    T await_resume() { return task.frame_.promise().take_result(); }

    Task& task;
  };

  explicit Task(Frame frame) noexcept : frame_(frame) {}

  Frame frame_;
};

// Starts the task in a later turn, where a callback would run.
// Threads:  as post(), so from any thread.
// Errors:   an exception from the task goes where a callback's would. A task that cannot start throws
//           std::invalid_argument.
// Lifetime: the scheduler owns it. It counts as pending until it ends, so Loop::run() waits for it.
// Destroying
//           the scheduler destroys it where it is suspended. On Runtime::global() it goes no further once the
//           process exits.
HOROLOG_EXPORT void spawn(Scheduler& scheduler, Task<> task);

}  // namespace horolog::coro

#endif
