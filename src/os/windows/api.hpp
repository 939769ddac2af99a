// The Windows API, without its macros min and max, and its lock.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

namespace horolog::os {

// It needs no construction and no destruction, so it works while the process starts and exits.
struct SlimLock {
  void lock() noexcept { ::AcquireSRWLockExclusive(&native); }
  void unlock() noexcept { ::ReleaseSRWLockExclusive(&native); }

  SRWLOCK native = SRWLOCK_INIT;
};

}  // namespace horolog::os
