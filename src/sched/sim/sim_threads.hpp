// The Threads of one Sim, and the thread that made the first of them, which here is called "the test". These
// are its members. This decides what happens when they block: who runs next, when the clock moves, and what
// is a mistake. The test does the moving, from inside whichever wait it is in, so every callback runs on its
// thread. Threads:  one mutex guards all of it. It comes after every other lock, so nothing is called while
// it is held. Lifetime: the members share it, so it may outlive its Sim.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include <horolog/detail/sim_thread.hpp>
#include <horolog/sim.hpp>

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

  // For a member: Timeline::park(), once the timeline knows to unpark it at the deadline.
  void sleep(wake::Parker& parker, Nanos deadline);

  // For a member whose wait is over before it began. The others may run, as they might with real threads.
  void sleep_for_no_time();

  // For the test, this returns once every Thread is blocked or has ended. For any other it does nothing.
  void settle();

  // The Sim is being destroyed.
  void release() noexcept;

  [[nodiscard]] std::chrono::nanoseconds patience() const noexcept { return patience_; }

 private:
  class Member;
  using Lock = std::unique_lock<std::mutex>;

  // What a blocked member is doing. A callback that blocks does so inside the test's wait, so these nest.
  struct Wait {
    wake::Parker& parker;
    bool may_throw = false;
    std::optional<Nanos> deadline{};  // if it is on the Sim's clock
    const Member* joined = nullptr;
  };

  [[nodiscard]] Member* this_member() const noexcept;
  [[nodiscard]] std::vector<Member*> members() const;

  void block(Member& self, const Wait& wait);
  void pass_turn(const Member& self) noexcept;
  void wait_for_turn(Member& self, Lock& lock) noexcept;
  void settle(Member& test, Lock& lock, bool until_error) noexcept;
  void get_things_moving(Member& test, const Wait& wait, std::chrono::steady_clock::time_point& stuck_since,
                         Lock& lock);
  [[nodiscard]] bool move_clock(bool even_without_auto_advance, Lock& lock) noexcept;
  void unwind(Member& thread) noexcept;
  void join(Member& thread, bool may_throw);
  void join_in_real_time(Member& thread, std::chrono::nanoseconds grace) noexcept;
  void leave_if_alone() noexcept;

  void record(std::exception_ptr error) noexcept;
  void throw_any_error(const Member& self);
  [[nodiscard]] std::string describe(const std::string& mistake) const;

  const bool auto_advance_;
  const std::chrono::nanoseconds patience_;
  std::mutex mutex_;
  SimDriver* driver_;  // null once the Sim is gone
  Turns turns_;
  std::shared_ptr<Member> test_;  // until no Thread is left to be joined, and it has heard of any error
  std::size_t threads_made_ = 0;
  std::size_t unjoined_ = 0;
  std::size_t empty_sleeps_ = 0;  // since the test last found all blocked
  std::exception_ptr error_;      // the first that the test has yet to hear of
  bool test_has_heard_ = false;   // of any, so that those which follow from it need not end the program
};

}  // namespace horolog::detail
