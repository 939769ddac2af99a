// Tells objects that hold locks, threads or descriptors about each fork(), on systems that have that call.
// Threads: the list of watchers has a lock that comes before every other, so hold none to start or stop.
#pragma once

#include <horolog/detail/list.hpp>

namespace horolog::os {

class ForkWatcher : public detail::ListItem {
 public:
  // These run inside fork(). They must run no user code, and may read only what before_fork() has locked or
  // what belongs to the thread that forks: any other thread may have been half-way through a change.
  virtual void before_fork() noexcept = 0;
  virtual void after_fork(bool in_child) noexcept = 0;

 protected:
  ~ForkWatcher() = default;

  // For the constructor and destructor of the most derived class, while the overrides are in place.
  void start_watching_forks();
  void stop_watching_forks() noexcept;
};

}  // namespace horolog::os
