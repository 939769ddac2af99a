#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "support/test.hpp"

#include <cstdio>
#include <cstdlib>

void horolog::test::skip(const char* reason) {
  std::printf("skipped: %s\n", reason);
  std::fflush(stdout);
  std::_Exit(77);
}
