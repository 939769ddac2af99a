// An epoll descriptor that reports readable members.
#pragma once

#include <fcntl.h>
#include <sys/epoll.h>

#include "os/posix/checked.hpp"
#include "os/posix/descriptor.hpp"

namespace horolog::wake {

class EpollSet {
 public:
  // Starts an empty set, under the old one's number if there was one.
  void open() {
    const int fresh = os::checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
    if (descriptor_.is_open()) {
      const os::Descriptor temporary(fresh);
      os::checked(::dup3(fresh, get(), O_CLOEXEC), "dup3");
    } else {
      descriptor_.reset(fresh);
    }
  }

  void close() noexcept { descriptor_.reset(); }

  [[nodiscard]] int get() const noexcept { return descriptor_.get(); }

  void add(int member) const {
    epoll_event event{.events = EPOLLIN, .data = {}};
    os::checked(::epoll_ctl(get(), EPOLL_CTL_ADD, member, &event), "epoll_ctl");
  }

 private:
  os::Descriptor descriptor_;
};

}  // namespace horolog::wake
