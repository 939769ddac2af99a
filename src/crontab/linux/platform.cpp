#include "crontab/posix/platform.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

namespace horolog::crontab {
namespace {

// It reads the folder by the system call, since opendir allocates.
template <class Visit>
void for_each_stray(pid_t session, Visit visit) noexcept {
  const Descriptor folder(::open("/proc", O_RDONLY | O_DIRECTORY));
  std::array<dirent64, 32> buffer{};
  const char* const bytes = reinterpret_cast<const char*>(buffer.data());
  for (long size = 0; (size = ::syscall(SYS_getdents64, folder.get(), buffer.data(), sizeof buffer)) > 0;) {
    for (long at = 0; at < size;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(bytes + at);
      at += entry->d_reclen;
      pid_t process = 0;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), process);
      if (process <= 0 || ::getsid(process) != session) continue;
      if (const pid_t group = ::getpgid(process); group > 1 && group != session) visit(process, group);
    }
  }
}

}  // namespace

void adopt_orphans() noexcept { ::prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL); }

void name_this_process(const char* name) noexcept { ::prctl(PR_SET_NAME, name, 0UL, 0UL, 0UL); }

void close_descriptors_from(int first) noexcept { ::closefrom(first); }

// The kernel clears ambient capabilities only on a change from root, and the runner may be another user with
// CAP_SETUID.
void drop_inheritable_rights() noexcept { ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0UL, 0UL, 0UL); }

// A kill goes to the stray's group, which takes in a child that it is just forking. Any other signal must
// reach each process once.
void signal_strays(pid_t session, int number) noexcept {
  for_each_stray(session, [&](pid_t process, pid_t group) { ::kill(number == SIGKILL ? -group : process, number); });
}

bool has_stray_child(pid_t session) noexcept {
  bool found = false;
  for_each_stray(session, [&](pid_t process, pid_t /*group*/) {
    siginfo_t ignored{};
    found = found || ::waitid(P_PID, static_cast<id_t>(process), &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
  });
  return found;
}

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
