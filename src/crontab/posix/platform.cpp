#include "crontab/posix/platform.hpp"

#include <csignal>

namespace horolog::crontab {

void close_descriptors_from(int first) noexcept { close_each_descriptor_from(first); }

// Each start closes every descriptor up to the limit, so it is kept low.
rlim_t wanted_open_files() noexcept { return 4096; }

// Orphans go to process 1, so we do not hear of their end. The run waits for its kill, and no longer.
bool has_remnants(pid_t session, Signalled signalled) noexcept {
  return signalled == Signalled::terminated && ::kill(-session, 0) == 0;
}

// POSIX has no means for these.
void adopt_orphans() noexcept {}
void name_this_process(const char* /*name*/) noexcept {}
void drop_inheritable_rights() noexcept {}
void signal_strays(pid_t /*session*/, int /*number*/) noexcept {}
void arm_tripwire(const Pipe& /*tripwire*/) noexcept {}
void disarm_tripwire(const Pipe& /*tripwire*/) noexcept {}

}  // namespace horolog::crontab
