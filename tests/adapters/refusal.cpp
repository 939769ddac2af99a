#include "adapters/refusal.hpp"

#include <sys/epoll.h>

#include <cerrno>

extern "C" int __real_epoll_ctl(int set, int operation, int descriptor, epoll_event* interest);

// Asio takes EPERM for a regular file: it accepts the descriptor, and then fails every wait on it.
extern "C" int __wrap_epoll_ctl(int set, int operation, int descriptor, epoll_event* interest) {
  if (!horolog::test::Refusal::covers(descriptor))
    return __real_epoll_ctl(set, operation, descriptor, interest);
  errno = EPERM;
  return -1;
}
