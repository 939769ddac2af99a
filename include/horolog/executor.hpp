// Somewhere else for callbacks to run, such as a thread pool or a strand.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <functional>

namespace horolog {

// It must run its argument at most once, on any thread. It is called where a timer's callback would be, so it
// should not block.
using Executor = std::function<void(std::function<void()>)>;

}  // namespace horolog

#endif
