#include "wake/time_slice.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace horolog::wake {
namespace {

// The layout of sched_setattr(2). glibc has it only from 2.41, and the kernel's header clashes with
// <sched.h>.
struct SchedulingAttributes {
  std::uint32_t size = 0;
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime = 0;
  std::uint64_t deadline = 0;
  std::uint64_t period = 0;
};

constexpr std::uint64_t shortest_slice_nanos = 100'000;

}  // namespace

void ask_for_short_time_slices() noexcept {
  // A filter may end the process for this call, as systemd's ~@resources does.
  if (::prctl(PR_GET_SECCOMP) != 0) return;
  SchedulingAttributes attributes;
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.runtime = shortest_slice_nanos;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace horolog::wake
