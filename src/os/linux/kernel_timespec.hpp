// A time as the system calls take it that we make without the C library. It has 64 bits on every processor.
#pragma once

#include <cstdint>

#include "os/posix/timespec.hpp"

namespace horolog::os {

struct KernelTimespec {
  explicit KernelTimespec(Nanos span) noexcept
      : seconds(span / nanos_per_second), nanos(span % nanos_per_second) {}

  std::int64_t seconds;
  std::int64_t nanos;
};

}  // namespace horolog::os
