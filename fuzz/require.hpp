// How a fuzz target reports that a property does not hold.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace horolog::fuzz {

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "violated: %s\n", property);
  std::abort();
}

}  // namespace horolog::fuzz
