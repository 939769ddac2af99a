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

// MinGW frees a thread's thread_local objects before it destroys them (GCC's bug 83562), and doctest has
// some. So there the linker sends their registration here, and they are never destroyed.
extern "C" int __wrap___cxa_thread_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*module*/) {
  return 0;
}
