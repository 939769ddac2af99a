// Simulates a host that cannot watch a descriptor. The linker redirects the calls: see CMakeLists.txt.
#pragma once

#include "support/test.hpp"

namespace horolog::test {

inline void need_refusals() {
#ifndef HOROLOG_TEST_CAN_REDIRECT
  skip("it needs Loop::fd(), and a linker that redirects calls");
#endif
}

// While one lives, Asio's epoll_ctl and libevent's event_add fail for its descriptor.
class Refusal {
 public:
  explicit Refusal(int descriptor) noexcept { refused_ = descriptor; }
  Refusal(const Refusal&) = delete;
  Refusal& operator=(const Refusal&) = delete;
  ~Refusal() { refused_ = none; }

  static bool covers(int descriptor) noexcept { return refused_ != none && refused_ == descriptor; }

 private:
  static constexpr int none = -1;
  static inline thread_local int refused_ = none;
};

}  // namespace horolog::test
