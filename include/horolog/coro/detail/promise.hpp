// The promise of a coro::Task.
//
// A task that ends without suspending returns to its caller as a function does. Symmetric transfer would do
// the same only where the compiler makes tail calls, and elsewhere a loop of such tasks overflows the stack.
#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include <horolog/detail/export.hpp>

namespace horolog::detail {

class HOROLOG_EXPORT PromiseBase {
 public:
  struct Finish : std::suspend_always {
    [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*self*/) const noexcept {
      return promise.next_to_run();
    }

    PromiseBase& promise;
  };

  std::suspend_always initial_suspend() noexcept { return {}; }
  Finish final_suspend() noexcept { return {{}, *this}; }
  void unhandled_exception() noexcept { error_ = std::current_exception(); }

  [[nodiscard]] bool was_started() const noexcept { return static_cast<bool>(caller_); }

  // Runs the task until it suspends or ends. True if it suspended, and will resume the caller itself.
  [[nodiscard]] bool start(std::coroutine_handle<> task, std::coroutine_handle<> caller) noexcept;

 protected:
  void rethrow_if_failed() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  [[nodiscard]] std::coroutine_handle<> next_to_run() const noexcept;

  std::coroutine_handle<> caller_;
  std::exception_ptr error_;
};

template <class T>
class Promise : public PromiseBase {
 public:
  template <std::convertible_to<T> Value = T>
  void return_value(Value&& value) {
    result_.emplace(std::forward<Value>(value));
  }

  T take_result() {
    rethrow_if_failed();
    return std::move(*result_);
  }

 private:
  std::optional<T> result_;
};

template <>
class Promise<void> : public PromiseBase {
 public:
  void return_void() noexcept {}
  void take_result() const { rethrow_if_failed(); }
};

}  // namespace horolog::detail
