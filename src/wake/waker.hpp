// Blocks a thread until a deadline or an interrupt. Each kernel mechanism implements this in mechanisms/.
// Timing:  a wait may end early, so the caller reads the clock afterwards; but an unrelated signal does not
//          end it, and it does not return again and again for one cause.
// Threads: one waits at a time, not always the same one. interrupt() and watch() may come from any.
// Errors:  std::system_error, naming the call that failed.
#pragma once

#include <memory>

#include <horolog/time/nanos.hpp>
#include <horolog/wake/mechanism.hpp>

namespace horolog::wake {

// A waker that someone else's loop can wait on.
class Pollable {
 public:
  // Readable after interrupt(), or once the armed deadline has passed. Its number survives fork.
  [[nodiscard]] virtual int fd() const noexcept = 0;

  // Makes fd() readable by this deadline, and no longer so for one that has passed.
  virtual void arm(Nanos deadline) = 0;

  // Makes fd() no longer readable for the interrupts so far.
  virtual void acknowledge() noexcept = 0;

 protected:
  ~Pollable() = default;
};

class Waker {
 public:
  Waker() = default;
  Waker(const Waker&) = delete;
  Waker& operator=(const Waker&) = delete;
  virtual ~Waker() = default;

  virtual void wait_until(Nanos deadline) = 0;

  // Ends the current wait, or else the next one.
  virtual void interrupt() noexcept = 0;

  // Around each fork, on the thread that forks. The second is called in both processes.
  virtual void before_fork() noexcept {}
  virtual void after_fork() noexcept {}

  // Then, in the child: lets go of what it shares with the parent, then makes its own. It may be repeated.
  virtual void reopen() = 0;

  // From now until reopen(), a wait also ends while this one descriptor is readable.
  // Returns false if the mechanism cannot wait for descriptors.
  [[nodiscard]] virtual bool watch(int /*descriptor*/) { return false; }

  [[nodiscard]] virtual Pollable* pollable() noexcept { return nullptr; }
};

// Throws std::system_error if the mechanism does not serve the clock, or the machine refuses it.
[[nodiscard]] std::unique_ptr<Waker> make_waker(Wake wake, ClockId clock);

}  // namespace horolog::wake
