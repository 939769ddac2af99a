// What every test file needs: doctest, chrono literals, and readable times in failure messages.
#pragma once

#include <doctest/doctest.h>

#include <chrono>

#include <horolog/detail/compiler.hpp>

using namespace std::chrono_literals;

namespace horolog::test {

// Whether a check has failed in this process. A forked child begins by forgetting its parent's.
[[nodiscard]] bool has_failed() noexcept;
void forget_failures() noexcept;

// Ends this test's process so that CTest reports it as skipped, or as failed if a check has failed before.
[[noreturn]] void skip(const char* reason);
inline constexpr int skipped_status = 77;

// Skips the test unless the library was built with all that is particular to Linux.
inline void need_linux_backend() {
#ifndef HOROLOG_LINUX
  skip("it is about the backend for Linux");
#endif
}

}  // namespace horolog::test

template <class Rep, class Period>
struct doctest::StringMaker<std::chrono::duration<Rep, Period>> {
  static String convert(std::chrono::duration<Rep, Period> span) {
    return toString(std::chrono::duration_cast<std::chrono::nanoseconds>(span).count()) + "ns";
  }
};

template <class Clock, class Span>
struct doctest::StringMaker<std::chrono::time_point<Clock, Span>> {
  static String convert(std::chrono::time_point<Clock, Span> time) {
    return toString(time.time_since_epoch());
  }
};
