// Starts the process of one run. It forks, since posix_spawn cannot change the user.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>

#include "crontab/posix/pipe.hpp"
#include "crontab/processes.hpp"

namespace horolog::crontab {

// As fork(), and in the child every signal is blocked. Throws std::system_error.
[[nodiscard]] pid_t fork_with_signals_blocked();

struct Spawned {
  pid_t process;  // it soon leads a session and a group with the same id
  Descriptor out;
  Descriptor err;
};

// Does not wait for the exec. `in_new_group` runs in the child, which then still has our descriptors and our
// rights, and must be async-signal-safe. Throws std::system_error.
[[nodiscard]] Spawned spawn(const Launch& launch, rlimit open_files,
                            const std::function<void()>& in_new_group);

}  // namespace horolog::crontab
