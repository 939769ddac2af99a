// The members of one Sim: its Threads, and the thread that made the first of them, which is called "the
// test". This class decides what happens when a member blocks: who runs next, when the clock moves, and what
// is a mistake. Only the test runs callbacks, from inside whichever wait it is in. A Thread may move the
// clock in its place, but only to the deadline of a sleeper that comes before every timer.
// Threads:  one mutex guards all of it. That mutex comes after every other lock, so it is released for each
//           call to the driver.
// Lifetime: the members share this object, so it may outlive its Sim.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include <horolog/detail/sim_thread.hpp>
#include <horolog/sim.hpp>

#include "sched/sim/livelock.hpp"
#include "sched/sim/turns.hpp"
#include "wake/backend.hpp"
#include "wake/turn_taker.hpp"

namespace horolog::detail {

class SimDriver;

class SimThreads : public std::enable_shared_from_this<SimThreads> {
 public:
  SimThreads(SimDriver& driver, const SimOptions& options, std::uint64_t seed) noexcept;

  [[nodiscard]] std::shared_ptr<SimThread> add_thread(std::uint64_t seed);

  enum class Role { outsider, test, thread };
  [[nodiscard]] Role role_of_this_thread() const noexcept;

  // A member's part of Timeline::park(). The timeline unparks the parker at the deadline.
  void sleep(wake::Parker& parker, Nanos deadline);

  // For a member whose deadline has already passed. The others may run, as they might with real threads.
  void sleep_for_no_time();

  // On a Sim that has no members, makes the calling thread the test for the length of one wait. Otherwise it
  // returns false at once.
  [[nodiscard]] bool wait_as_test(wake::Parker& parker);

  // For the test, this returns once every Thread is blocked or has ended. For any other it does nothing.
  // During an advance, `horizon` is the latest time to which the Threads may move the clock meanwhile.
  void settle(Nanos horizon = long_ago);

  // The Sim is being destroyed.
  void release() noexcept;

  [[nodiscard]] std::chrono::nanoseconds patience() const noexcept { return patience_; }

  Progress progress;

 private:
  class Member;
  using Lock = Turns::Lock;
  using RealClock = std::chrono::steady_clock;

  // What a blocked member is doing. A callback that blocks does so inside the test's wait, so these nest.
  struct Wait {
    wake::Parker& parker;
    bool may_throw = false;
    std::optional<Nanos> deadline{};  // if it is on the Sim's clock
    const Member* joined = nullptr;
  };

  // A stretch of the test's wait in which no Thread has run.
  struct Stall {
    RealClock::time_point last_look = RealClock::now();
    RealClock::duration lasted{};
    std::uint32_t progress_seen = 0;
    bool counts_since_last_look = true;
    Nanos clock_reached = long_ago;  // the Sim's time when the patience was last found to hold
  };

  [[nodiscard]] Member* this_member() const noexcept;
  [[nodiscard]] std::vector<Member*> members();
  void add_test();
  void leave_if_alone() noexcept;

  void block(Member& self, const Wait& wait);
  void pass_turn(const Member& self, Lock& lock) noexcept;
  void wake_next_sleeper(Lock& lock) noexcept;
  void wait_for_turn(Member& self, Lock& lock) noexcept;
  void settle(Member& test, Lock& lock, bool until_error) noexcept;
  void unwind(Member& thread) noexcept;

  // These are in stalls.cpp.
  void resolve_stall(Member& test, const Wait& wait, Stall& stall, Lock& lock);
  [[nodiscard]] bool step(Stall& stall, bool may_move_clock, Lock& lock) noexcept;
  [[nodiscard]] bool awaits_real_timeout(const Wait& wait) const noexcept;
  [[nodiscard]] bool has_real_timeouts();
  [[nodiscard]] bool may_yet_have_news(RealClock::duration waited);
  void report_deadlock(const Wait& wait, const Stall& stall);

  // These are in endings.cpp, with release().
  void join(Member& thread, bool may_throw);
  void join_in_real_time(Member& thread, std::chrono::nanoseconds grace) noexcept;
  void watch_stuck_test(Member& self) noexcept;

  void record(std::exception_ptr error) noexcept;
  void throw_any_error(const Member& self);

  // A std::logic_error with this summary, followed by what each member is doing.
  [[nodiscard]] std::exception_ptr mistake(const std::string& summary);
  [[noreturn]] static void end_program(const std::exception_ptr& error) noexcept;

  const bool auto_advance_;
  const std::chrono::nanoseconds patience_;
  Mutex mutex_;
  SimDriver* driver_;  // null once the Sim is gone
  Turns turns_;
  std::shared_ptr<Member> test_;  // kept until every Thread is joined and the test has heard of any error
  std::size_t threads_made_ = 0;
  std::size_t unjoined_ = 0;
  std::size_t timed_waits_ = 0;    // how many members have a wakes_at()
  Nanos horizon_ = long_ago;       // of the settle() that is under way
  LivelockDetector empty_sleeps_;  // counts since all members were last blocked
  std::exception_ptr error_;       // the first error that the test has yet to hear of
  bool test_has_heard_ = false;  // of some error, so later ones may follow from it and do not end the program
};

}  // namespace horolog::detail
