// The optional last argument of UvDriver and LibeventDriver. Their headers include this one.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <exception>
#include <functional>

namespace horolog {

// Receives an exception that cannot cross a C library's event loop: a callback's, or the driver's own.
// It runs on the host's thread, and may destroy or replace the driver. If it throws, the program ends.
using HostErrorHandler = std::function<void(std::exception_ptr)>;

}  // namespace horolog

#endif
