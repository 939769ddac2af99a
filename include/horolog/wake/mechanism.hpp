// The ways in which the kernel can wake a scheduler, and the clocks it can follow.
// docs/wake.md says how to choose; `horolog probe` measures them on your machine.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <array>

#include <horolog/detail/compiler.hpp>
#include <horolog/detail/export.hpp>
#include <horolog/time/clock_id.hpp>

namespace horolog {

enum class Wake {
  automatic,  // the best that is allowed, with a head start on the kernel's usual delay
  timerfd,
  epoll,
  poll,
  select,
  futex,
  io_uring,
  posix_signal,
  posix_thread,
  itimer,
  waitable_timer  // on Windows
};

// Every Wake that this system has, but `automatic`.
#if defined(HOROLOG_LINUX)
inline constexpr std::array all_mechanisms{Wake::timerfd,      Wake::epoll,        Wake::poll,
                                           Wake::select,       Wake::futex,        Wake::io_uring,
                                           Wake::posix_signal, Wake::posix_thread, Wake::itimer};
#elif defined(_WIN32)
inline constexpr std::array all_mechanisms{Wake::waitable_timer};
#else
inline constexpr std::array all_mechanisms{Wake::select};
#endif

// Whether a scheduler could be made with this pair now. It tries; constructing one tells you why not.
[[nodiscard]] HOROLOG_EXPORT bool available(Wake wake, ClockId clock = ClockId::monotonic) noexcept;

// The enumerator's name.
[[nodiscard]] HOROLOG_EXPORT const char* name_of(Wake wake) noexcept;
[[nodiscard]] HOROLOG_EXPORT const char* name_of(ClockId clock) noexcept;

}  // namespace horolog

#endif
