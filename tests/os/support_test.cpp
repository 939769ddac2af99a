// The tests' own tools must not hide a failure.

#include <sys/wait.h>

#include <iostream>

#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

TEST_CASE("a skip does not erase an earlier failure") {
  for (const bool fail_first : {false, true}) {
    Child child([&] {
      std::cout.setstate(std::ios::failbit);  // its report would be taken for a real one
      CHECK_FALSE(fail_first);
      skip("on purpose");
    });
    const int status = child.wait();
    CHECK(WEXITSTATUS(status) == (fail_first ? EXIT_FAILURE : skipped_status));
  }
}

}  // namespace
}  // namespace horolog::test
