#include "crontab/posix/platform.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace horolog::crontab {

void adopt_orphans() noexcept { ::prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL); }

void name_this_process(const char* name) noexcept { ::prctl(PR_SET_NAME, name, 0UL, 0UL, 0UL); }

void close_descriptors_from(int first) noexcept { ::closefrom(first); }

// The kernel clears ambient capabilities only on a change from root, and the runner may be another user with
// CAP_SETUID.
void drop_inheritable_rights() noexcept { ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0UL, 0UL, 0UL); }

// When one end of a pipe is closed, the other becomes ready, and O_ASYNC sends the signal of F_SETSIG to the
// group of F_SETOWN. Both ends are armed, since either may be closed first.
void arm_tripwire(const Pipe& tripwire) noexcept {
  for (const int end : {tripwire.reader.get(), tripwire.writer.get()}) {
    if (::fcntl(end, F_SETOWN, -::getpid()) == 0 && ::fcntl(end, F_SETSIG, SIGKILL) == 0)
      ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

void disarm_tripwire(const Pipe& tripwire) noexcept {
  for (const int end : {tripwire.reader.get(), tripwire.writer.get()}) ::fcntl(end, F_SETFL, 0);
}

}  // namespace horolog::crontab
