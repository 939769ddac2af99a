// Runs one test body on a Loop, a Runtime and a Sim.
#pragma once

#include <functional>
#include <memory>

#include <horolog/scheduler.hpp>

namespace horolog::test {

class Driver {
 public:
  enum class Kind { loop, runtime, sim };

  // Opens one subcase for each kind, so the rest of the test case runs three times.
  Driver();
  explicit Driver(Kind kind);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  // The Runtime has one shard, so that its callbacks have an order.
  [[nodiscard]] Scheduler& operator*() const noexcept { return *scheduler_; }
  Scheduler* operator->() const noexcept { return scheduler_.get(); }

  // Until nothing is pending or running. Rethrows what a callback threw, on a Runtime too.
  void run();

  // Lets at least this much time pass. Afterwards every callback that was due by then has returned.
  void run_for(Duration span);

  // Drives until the condition holds, which another thread may bring about. Fails after 20 s of real time.
  void run_until(const std::function<bool()>& condition);

  // Runs the function as a callback and waits for it. No other callback runs meanwhile, even on the Runtime,
  // so timers that it starts can be set up together.
  void inside(const std::function<void()>& function);

  // For use in a callback: lets the time pass without running anything, as long work would. A Sim's clock
  // cannot move during a callback, so there it does nothing.
  void work_for(Duration span) const;

  void destroy_scheduler() noexcept { scheduler_.reset(); }

 private:
  struct Errors;

  Kind kind_;
  std::unique_ptr<Errors> errors_;
  std::unique_ptr<Scheduler> scheduler_;
};

// Polls for a condition that another thread brings about. Fails after 20 s.
void wait_for(const std::function<bool()>& condition);

}  // namespace horolog::test
