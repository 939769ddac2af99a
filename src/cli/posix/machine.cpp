#include "cli/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>

namespace horolog::cli {

std::string describe_system() {
  utsname system{};
  ::uname(&system);
  return std::string(system.sysname) + ' ' + system.release + ", " + system.machine;
}

bool is_terminal(std::FILE* stream) noexcept { return ::isatty(fileno(stream)) != 0; }

std::chrono::nanoseconds cpu_time_of(CpuUser user) noexcept {
  timespec time{};
  ::clock_gettime(user == CpuUser::process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace horolog::cli
