#include "cli/machine.hpp"

#include <io.h>
#include <windows.h>

#include <cstdint>

namespace horolog::cli {

std::string describe_system() { return "Windows"; }

bool is_terminal(std::FILE* stream) noexcept { return ::_isatty(::_fileno(stream)) != 0; }

// Windows counts these in ticks of 15.6 ms.
std::chrono::nanoseconds cpu_time_of(CpuUser user) noexcept {
  FILETIME unused{};
  FILETIME in_kernel{};
  FILETIME in_program{};
  if (user == CpuUser::process) {
    ::GetProcessTimes(::GetCurrentProcess(), &unused, &unused, &in_kernel, &in_program);
  } else {
    ::GetThreadTimes(::GetCurrentThread(), &unused, &unused, &in_kernel, &in_program);
  }
  const auto count = [](FILETIME time) {
    return std::int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
  };
  return std::chrono::nanoseconds((count(in_kernel) + count(in_program)) * 100);
}

}  // namespace horolog::cli
