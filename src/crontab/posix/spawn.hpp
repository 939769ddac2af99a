// Starts the process of one run. posix_spawn will not do: it can neither change the user nor tell the warden.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>

#include "crontab/posix/pipe.hpp"
#include "crontab/processes.hpp"

namespace horolog::crontab {

// Runs the body in a child, which then exits. It must be async-signal-safe. Throws std::system_error.
[[nodiscard]] pid_t fork_with_signals_blocked(const std::function<void()>& body);

struct Spawned {
  pid_t process;  // it soon leads a session and a group with the same id
  Descriptor out;
  Descriptor err;
};

// `in_new_group` runs in the child, which then still has our descriptors and our rights, and perhaps our very
// memory. It must be async-signal-safe. Throws std::system_error.
[[nodiscard]] Spawned spawn(const Launch& launch, rlimit open_files,
                            const std::function<void()>& in_new_group);

}  // namespace horolog::crontab
