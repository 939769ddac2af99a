// Tells the living threads of a process apart.
#pragma once

#include <cstdint>

#include <horolog/detail/export.hpp>

namespace horolog::detail {

// The system's own name for a thread, so that two copies of the library in one process agree on it. It is an
// address, and so never a small number. A forked child keeps it; a new thread may reuse an ended one's.
using ThreadId = std::uintptr_t;

inline constexpr ThreadId no_thread = 0;

[[nodiscard]] HOROLOG_EXPORT ThreadId system_thread_id() noexcept;

// Volatile, because a coroutine or a fibre may have moved to another thread since the last reading.
[[nodiscard]] inline ThreadId this_thread_id() noexcept {
  ThreadId id = no_thread;
#if defined(__linux__) && defined(__x86_64__)
  asm volatile("mov {%%fs:0, %0|%0, fs:0}" : "=r"(id));
#elif defined(__linux__) && defined(__aarch64__)
  asm volatile("mrs %0, tpidr_el0" : "=r"(id));
#else
  id = system_thread_id();
#endif
  return id;
}

}  // namespace horolog::detail
