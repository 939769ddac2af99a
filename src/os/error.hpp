// Turns what the system refuses into a std::system_error that names the call and the cause.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace horolog::os {

[[noreturn]] inline void throw_system_error(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), "horolog: " + what);
}

}  // namespace horolog::os
