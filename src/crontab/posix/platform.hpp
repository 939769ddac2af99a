// What the runner needs beyond POSIX. Each system has its own body. All of it is async-signal-safe.
#pragma once

#include <sys/types.h>

#include "crontab/posix/pipe.hpp"

namespace horolog::crontab {

// Descendants that lose their parent become our children, as they do for process 1.
void adopt_orphans() noexcept;

// What ps and pkill know this process by.
void name_this_process(const char* name) noexcept;

void close_descriptors_from(int first) noexcept;

// Gives up whatever rights a change of user leaves in place, for the next exec.
void drop_inheritable_rights() noexcept;

// Strays are the processes of a run's session that have made groups of their own, as timeout(1) does. POSIX
// has no way to find them, and these two look at every process, so they are only for a run that is being ended.
void signal_strays(pid_t session, int number) noexcept;
[[nodiscard]] bool has_stray_child(pid_t session) noexcept;

// A tripwire is a pipe that nobody writes to, and whose two ends the runner holds. Once the child has armed
// it, the kernel kills the child's group when it is closed. That covers what the warden cannot: a kill of
// runner and warden together, and the children of a run that is over, whose group id may not be trusted.
void arm_tripwire(const Pipe& tripwire) noexcept;
void disarm_tripwire(const Pipe& tripwire) noexcept;

}  // namespace horolog::crontab
