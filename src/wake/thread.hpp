// The library's own threads, and the identity of any thread.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <optional>

namespace horolog::wake {

// Never zero, never reused, and the same in a forked child. Threads are numbered as they first ask.
using ThreadId = std::uint64_t;
[[nodiscard]] ThreadId this_thread_id() noexcept;

// Tells the processor that this is a spin loop.
inline void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Unlike std::thread it starts with signals blocked, and can be forgotten after fork.
class Thread {
 public:
  void start(void* (*body)(void*), void* argument, const char* name);

  [[nodiscard]] bool started() const noexcept { return handle_.has_value(); }
  [[nodiscard]] bool is_this_thread() const noexcept;

  // Waits for the thread to end or, when called on it, lets it end by itself.
  void finish() noexcept;

  void forget() noexcept { handle_.reset(); }

 private:
  std::optional<pthread_t> handle_;
};

}  // namespace horolog::wake
