// The part of support/process.hpp that portable tests use, for systems other than Linux.

#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {

bool aborts(const std::function<void()>& /*body*/) { skip("it needs a forked child"); }
bool readable(int /*descriptor*/, int /*within_milliseconds*/) { skip("it needs Loop::fd()"); }

bool under_thread_sanitizer() noexcept { return false; }
bool under_address_sanitizer() noexcept { return false; }
bool under_emulator() noexcept { return false; }

}  // namespace horolog::test
