// Turns what the kernel refuses into a std::system_error that names the call and the cause.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace horolog::wake {

[[noreturn]] inline void throw_system_error(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), "horolog: " + what);
}

// For calls that return a negative number and set errno.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) {
    const int error = errno;
    throw_system_error(error, call);
  }
  return result;
}

// The same, calling again while a signal handler cuts the call short.
template <class Call>
auto checked_despite_signals(const char* name, Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return checked(result, name);
  }
}

}  // namespace horolog::wake
