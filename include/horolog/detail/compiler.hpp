// Every extension of GCC and Clang that portable code here uses, each with a fallback in standard C++.
// The build option HOROLOG_STANDARD_CXX selects the fallbacks, which is how they are tested.
#pragma once

#include <cstdint>

#if defined(__GNUC__) && !defined(HOROLOG_STANDARD_CXX)
#define HOROLOG_GNU
#endif

// Linux with all that is particular to it, and not as one more POSIX system.
#if defined(__linux__) && !defined(HOROLOG_PLAIN_POSIX)
#define HOROLOG_LINUX
#endif

#if defined(HOROLOG_GNU) && defined(HOROLOG_LINUX) && defined(__x86_64__)
#define HOROLOG_HAS_CYCLE_COUNTER
#endif

// HOROLOG_AT_LOAD(name) { ... } defines a function that runs as the library is loaded. Only the extension can
// put that ahead of the program's own static objects.
#ifdef HOROLOG_GNU
#define HOROLOG_ALWAYS_INLINE [[gnu::always_inline]]
#define HOROLOG_NEVER_INLINE [[gnu::noinline]]
#define HOROLOG_AT_LOAD(name) [[gnu::constructor(101)]] void name() noexcept
#else
#define HOROLOG_ALWAYS_INLINE
#define HOROLOG_NEVER_INLINE
#define HOROLOG_AT_LOAD(name)                                  \
  void name() noexcept;                                        \
  [[maybe_unused]] const bool name##_has_run = (name(), true); \
  void name() noexcept
#endif

namespace horolog::detail {

// Starts to load memory that is about to be written. The address need not be valid.
HOROLOG_ALWAYS_INLINE inline void prefetch([[maybe_unused]] const void* address) noexcept {
#ifdef HOROLOG_GNU
  __builtin_prefetch(address, 1);
#endif
}

// Lets the optimiser rely on a condition.
HOROLOG_ALWAYS_INLINE inline void assume([[maybe_unused]] bool condition) noexcept {
#ifdef HOROLOG_GNU
  if (!condition) __builtin_unreachable();
#endif
}

// Each returns true if the result does not fit, and otherwise stores it.
[[nodiscard]] constexpr bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t& sum) noexcept {
#ifdef HOROLOG_GNU
  return __builtin_add_overflow(a, b, &sum);
#else
  if (b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b) return true;
  sum = a + b;
  return false;
#endif
}

[[nodiscard]] constexpr bool sub_overflows(std::int64_t a, std::int64_t b,
                                           std::int64_t& difference) noexcept {
#ifdef HOROLOG_GNU
  return __builtin_sub_overflow(a, b, &difference);
#else
  if (b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b) return true;
  difference = a - b;
  return false;
#endif
}

// The processor's cycle counter, or zero where we do not use it.
[[nodiscard]] inline std::uint64_t read_counter() noexcept {
#ifdef HOROLOG_HAS_CYCLE_COUNTER
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

// Tells the processor that this is a spin loop.
inline void relax_cpu() noexcept {
#if defined(HOROLOG_GNU) && (defined(__x86_64__) || defined(__i386__))
  __builtin_ia32_pause();
#elif defined(HOROLOG_GNU) && defined(__aarch64__)
  asm volatile("yield");
#endif
}

// An address that is this thread's own. It is volatile, because a coroutine or a fibre may have moved to
// another thread since the last reading.
#if defined(HOROLOG_GNU) && defined(HOROLOG_LINUX) && (defined(__x86_64__) || defined(__aarch64__))
#define HOROLOG_HAS_THREAD_POINTER
[[nodiscard]] inline std::uintptr_t thread_pointer() noexcept {
  std::uintptr_t pointer = 0;
#ifdef __x86_64__
  asm volatile("mov {%%fs:0, %0|%0, fs:0}" : "=r"(pointer));
#else
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
  return pointer;
}
#endif

}  // namespace horolog::detail
