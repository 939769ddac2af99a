// Makes one of the library's allocations or system calls fail.
#pragma once

namespace horolog::test {

// Counting from now and over all threads, the call with this number fails. The first is number 0.
void fail_call(long number) noexcept;

// Ends that, and returns the name of the call that failed, or null if there were too few.
const char* stop_failing() noexcept;

}  // namespace horolog::test
