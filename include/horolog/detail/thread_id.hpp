// Tells the living threads of a process apart.
#pragma once

#include <cstdint>

#include <horolog/detail/compiler.hpp>
#include <horolog/detail/export.hpp>

namespace horolog::detail {

// The system's own name for a thread, so that two copies of the library in one process agree on it. It is
// never 0 or 1. A forked child keeps it; a new thread may reuse an ended one's.
using ThreadId = std::uintptr_t;

inline constexpr ThreadId no_thread = 0;

[[nodiscard]] HOROLOG_EXPORT ThreadId system_thread_id() noexcept;

[[nodiscard]] inline ThreadId this_thread_id() noexcept {
#ifdef HOROLOG_HAS_THREAD_POINTER
  return thread_pointer();
#else
  return system_thread_id();
#endif
}

}  // namespace horolog::detail
