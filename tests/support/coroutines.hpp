// Two task types of the kinds that other libraries have.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace horolog::test {

// Starts at once. Its owner destroys the frame. An exception reaches whoever resumed it.
struct Eager {
  struct promise_type {
    Eager get_return_object() { return Eager(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() { throw; }
  };

  explicit Eager(std::coroutine_handle<> started) : frame(started) {}
  Eager(Eager&& other) noexcept : frame(std::exchange(other.frame, nullptr)) {}
  ~Eager() { destroy(); }

  void destroy() {
    if (frame) std::exchange(frame, nullptr).destroy();
  }

  std::coroutine_handle<> frame;
};

// Frees its own frame when it ends, and moves each awaiter first, as some frameworks do.
struct Detached {
  struct promise_type {
    Detached get_return_object() noexcept { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { std::terminate(); }
    auto await_transform(auto awaiter) { return awaiter; }
  };
};

}  // namespace horolog::test
