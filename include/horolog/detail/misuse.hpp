// Reports a caller's mistake. The throw is out of line so that headers compile with -fno-exceptions.
#pragma once

#include <horolog/detail/export.hpp>

namespace horolog::detail {

// Throws std::invalid_argument("horolog: " + cause).
[[noreturn]] HOROLOG_EXPORT void throw_invalid_argument(const char* cause);

// Throws std::logic_error("horolog: " + cause).
[[noreturn]] HOROLOG_EXPORT void throw_logic_error(const char* cause);

}  // namespace horolog::detail
