// What the command asks of the system that it runs on.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>

namespace horolog::cli {

// As "Linux 6.1.0, x86_64".
[[nodiscard]] std::string describe_system();

[[nodiscard]] bool is_terminal(std::FILE* stream) noexcept;

enum class CpuUser { process, this_thread };
[[nodiscard]] std::chrono::nanoseconds cpu_time_of(CpuUser user) noexcept;

}  // namespace horolog::cli
