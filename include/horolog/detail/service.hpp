// Runtimes for the library's own use, so that its timers never wait behind the callbacks on
// Runtime::global(). Each has one shard, is made at its first use, and is never destroyed.
#pragma once

#include <cstddef>

#include <horolog/scheduler.hpp>

namespace horolog::detail {

// No user code may run on this one.
[[nodiscard]] HOROLOG_EXPORT Scheduler& service_timers();

// These are for user code, such as stop callbacks, that a service timer sets off.
inline constexpr std::size_t service_worker_count = 64;
[[nodiscard]] HOROLOG_EXPORT Scheduler& service_worker(std::size_t index);

// Whether the process is exiting, and the timeouts of Runtime::global() have been ended for that.
[[nodiscard]] HOROLOG_EXPORT bool has_begun_to_exit() noexcept;

}  // namespace horolog::detail
