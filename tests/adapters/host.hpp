// Someone else's event loop with its adapter, behind one interface, so that one set of tests serves them all.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include <horolog/loop.hpp>

namespace horolog::test {

// Destroying it shuts the host down as its users do, whether or not a driver is left.
class Host {
 public:
  using Driver = std::shared_ptr<void>;

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  virtual Driver drive(Loop& loop) = 0;

  // Until the host runs out of work, or a callback throws: that exception is passed on.
  virtual void run() = 0;

  // The host's own timer, of which there is one. It keeps the host going until it fires or is cancelled.
  virtual void start_own_timer(std::chrono::milliseconds delay, std::function<void()> callback) = 0;
  virtual void cancel_own_timer() = 0;

  // Whether it may be destroyed while a driver's Loop has work, or is given more.
  [[nodiscard]] virtual bool may_go_before_a_busy_loop() const { return true; }

  virtual void before_fork() {}
  virtual void after_fork_in_parent() {}
  virtual void after_fork_in_child() = 0;
};

struct HostKind {
  const char* name;
  std::unique_ptr<Host> (*make)();
};

// Those that this build has.
inline std::vector<HostKind>& host_kinds() {
  static std::vector<HostKind> kinds;
  return kinds;
}

template <class Kind>
bool add_host_kind(const char* name) {
  host_kinds().push_back({name, []() -> std::unique_ptr<Host> { return std::make_unique<Kind>(); }});
  return true;
}

}  // namespace horolog::test
