// The clocks that a scheduler can follow. docs/wake.md says how they differ.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

namespace horolog {

enum class ClockId {
  monotonic,    // stands still while the machine is suspended
  boottime,     // counts a suspend too
  process_cpu,  // the CPU time of all this process's threads
};

}  // namespace horolog

#endif
