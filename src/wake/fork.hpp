// Tells objects that hold locks, threads or descriptors about each fork().
// Threads: the list of watchers has a lock that comes before every other, so hold none to start or stop.
#pragma once

#include <horolog/queue/list.hpp>

namespace horolog::wake {

class ForkWatcher : public queue::ListItem {
 public:
  virtual void before_fork() noexcept = 0;
  virtual void after_fork_in_parent() noexcept = 0;
  virtual void after_fork_in_child() noexcept = 0;

 protected:
  ~ForkWatcher() = default;

  // For the constructor and destructor of the most derived class, while the overrides are in place.
  void start_watching_forks();
  void stop_watching_forks() noexcept;
};

}  // namespace horolog::wake
