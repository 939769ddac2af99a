// What the test does when it waits and every Thread is blocked too: it runs callbacks, moves the clock if it
// may, and otherwise reports a deadlock.

#include <algorithm>
#include <utility>

#include "os/clock.hpp"
#include "sched/sim/member.hpp"
#include "sched/sim/sim_driver.hpp"

namespace horolog::detail {

// A wait that cannot throw is a destructor's. It moves the clock even without auto_advance, since it cannot
// ask the test to. The clock stops moving once a stall has lasted for the patience with no message sent, or a
// ticker would keep a hopeless wait going for ever.
void SimThreads::resolve_stall(Member& test, const Wait& wait, Stall& stall, Lock& lock) {
  const RealClock::time_point now = RealClock::now();
  if (std::exchange(stall.counts_since_last_look, true)) stall.lasted += now - stall.last_look;
  stall.last_look = now;
  const std::uint32_t messages = progress.collect();
  const bool has_progressed = std::exchange(stall.progress_seen, messages) != messages;
  if (wait.may_throw && (timed_waits_ != 0 || has_progressed || awaits_real_timeout(wait))) stall.lasted = {};
  const bool is_worth_trying = timed_waits_ != 0 || wait.may_throw || !test_has_heard_ || has_real_timeouts();
  const bool is_patient = is_worth_trying && stall.lasted < patience_;
  if (is_patient && driver_ != nullptr) stall.clock_reached = driver_->clock().now();

  while (is_patient || !error_) {
    if (step(stall, is_patient && (auto_advance_ || !wait.may_throw), lock)) {
      if (turns_.ended() || !wait.parker.unparked()) return;
      turns_.make_ready(test);  // it ties with the Threads that the same step has woken
      pass_turn(test, lock);
      return wait_for_turn(test, lock);
    }
    // A plain thread may yet wake a member or start a timer, and nothing says whether there is such a thread.
    // Only the first of those signals the test, so it looks for new timers every millisecond.
    constexpr Nanos between_looks = 1'000'000;
    const auto has_news = [&] { return wait.parker.unparked() || (!turns_.ended() && turns_.any_ready()); };
    if (has_news()) return;
    if (!is_patient || !(awaits_real_timeout(wait) || may_yet_have_news(RealClock::now() - now))) break;
    test.await_signal(lock, between_looks);
    if (has_news()) return;
  }
  report_deadlock(wait, stall);
  stall = {};
}

// The test's own timeout is waited for however far off it is. The thread that delivers it then has the patience.
bool SimThreads::awaits_real_timeout(const Wait& wait) const noexcept {
  const Nanos timeout = wait.parker.real_timeout();
  return timeout != never && os::read_clock(ClockId::monotonic) < saturating_add(timeout, patience_.count());
}

bool SimThreads::has_real_timeouts() {
  return std::ranges::any_of(members(), [](const Member* each) {
    return each->wait != nullptr && each->wait->parker.real_timeout() != never;
  });
}

// A plain thread gets a tenth of the patience to help. A Thread's timeout in real time gets all of it.
bool SimThreads::may_yet_have_news(RealClock::duration waited) {
  return waited < patience_ / 10 || (waited < patience_ && has_real_timeouts());
}

// Runs one turn of callbacks, and returns false if there is none to run. Work that leaves the clock where it
// is does not use up the patience, because the driver reports it if it is a livelock.
bool SimThreads::step(Stall& stall, bool may_move_clock, Lock& lock) noexcept {
  if (driver_ == nullptr) return false;
  std::shared_ptr<SimDriver> driver = driver_->weak_from_this().lock();
  if (!turns_.ended()) turns_.pass_to_test();  // each step counts as a turn of its own
  empty_sleeps_.reset();
  const Nanos time_before = driver->clock().now();
  if (stall.clock_reached == long_ago) stall.clock_reached = time_before;
  lock.unlock();
  bool has_run = true;
  std::exception_ptr error;
  try {
    has_run = driver->step_alone(may_move_clock ? never : stall.clock_reached);
  } catch (...) {
    error = std::current_exception();
  }
  const bool has_moved_clock = driver->clock().now() != time_before;
  driver.reset();  // a callback may have destroyed the Sim, and the driver must not go under this lock
  lock.lock();
  if (error) record(std::move(error));
  if (has_run && !error_ && !has_moved_clock) stall.counts_since_last_look = false;
  return has_run;
}

// A wait that can throw will throw the error. A destructor's cannot, so the Threads are unwound instead.
void SimThreads::report_deadlock(const Wait& wait, const Stall& stall) {
  const bool needs_the_clock = timed_waits_ != 0 && !auto_advance_ && wait.may_throw;
  std::string summary = "deadlock";
  if (needs_the_clock) {
    summary += ", since without auto_advance only the test moves the clock";
  } else if (has_real_timeouts()) {
    summary =
        "a timeout in real time is still to come after SimOptions::patience. Raise that, unless this is a "
        "deadlock";
  } else if (stall.lasted >= patience_) {
    summary = "callbacks ran for the whole of SimOptions::patience. Raise that, unless this is a deadlock";
  }
  const std::exception_ptr deadlock = mistake(summary);
  record(deadlock);
  if (wait.may_throw) return;
  const std::vector<Member*> all = members();
  if (std::ranges::all_of(all, [](Member* each) { return each->is_test() || each->must_unwind; })) {
    end_program(deadlock);
  }
  for (Member* const member : all) unwind(*member);
}

}  // namespace horolog::detail
