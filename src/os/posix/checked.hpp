// For system calls that return a negative number and set errno.
#pragma once

#include "os/error.hpp"

namespace horolog::os {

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

}  // namespace horolog::os
