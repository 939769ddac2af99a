// What this process is doing in real time, besides the calling thread. Code that moves a virtual clock asks
// first, so that it does not get ahead of that work. Only Linux says; elsewhere nothing is ever found.
// Cost: one system call for each open descriptor, and a few for each other thread.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <set>

#include <horolog/time/nanos.hpp>

namespace horolog::detail {

struct OutsideWork {
  enum class Kind {
    thread,        // it runs, or waits for something other than a lock, a condition variable or a peer
    timed_wait,    // a thread waits for a condition variable or the like, with a timeout
    unsent_bytes,  // the kernel holds them back in a TCP socket, as Nagle's algorithm does, or is connecting it
    request,       // bytes went over TCP to another process, and none have come back since
  };

  friend auto operator<=>(const OutsideWork&, const OutsideWork&) = default;

  Kind kind;
  std::uint64_t id;  // of the thread, or the socket's inode

  // Tells successive pieces of work apart. It is how often a thread has blocked, the place in the stack of a timed
  // wait, or how many segments a socket has sent.
  std::uint64_t round;
};

// It is asked at each step of a clock, so it keeps two folders of /proc open from the first time on.
class OutsideWorkFinder {
 public:
  // A request that is older than `recent` does not count.
  [[nodiscard]] std::set<OutsideWork> find(Nanos recent);

 private:
  class Process;

  std::shared_ptr<Process> process_;  // unlike a unique_ptr, it needs no destructor on systems that make none
};

}  // namespace horolog::detail
