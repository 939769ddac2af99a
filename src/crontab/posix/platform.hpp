// What the runner wants beyond POSIX. linux/platform.cpp has it all, and posix/platform.cpp does what it can
// without; docs/crontab.md says what is weaker then. All of it is async-signal-safe.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "crontab/posix/pipe.hpp"

namespace horolog::crontab {

// Descendants that lose their parent become our children, as they do for process 1.
void adopt_orphans() noexcept;

// What ps and pkill know this process by.
void name_this_process(const char* name) noexcept;

void close_descriptors_from(int first) noexcept;

// How far the runner raises its own limit. Each run takes four descriptors.
[[nodiscard]] rlim_t wanted_open_files() noexcept;

// Gives up whatever rights a change of user leaves in place, for the next exec.
void drop_inheritable_rights() noexcept;

// Strays are the processes of a run's session that have made groups of their own, as timeout(1) does. This
// looks at every process, so it is only for a run that is being ended.
void signal_strays(pid_t session, int number) noexcept;

enum class Signalled { never, terminated, killed };

// For a run with no child of ours in its group: whether there are other processes that it must wait for.
[[nodiscard]] bool has_remnants(pid_t session, Signalled signalled) noexcept;

// A tripwire is a pipe that nobody writes to, and whose two ends the runner holds. Once the child has armed
// it, the kernel kills the child's group when it is closed. That covers what the warden cannot: a kill of
// runner and warden together, and the children of a run that is over, whose group id may not be trusted.
void arm_tripwire(const Pipe& tripwire) noexcept;
void disarm_tripwire(const Pipe& tripwire) noexcept;

}  // namespace horolog::crontab
