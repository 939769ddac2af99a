#include "sched/sim/sim_threads.hpp"

#include <algorithm>
#include <stdexcept>

#include "sched/sim/member.hpp"
#include "sched/sim/sim_driver.hpp"

namespace horolog::detail {
namespace {

using RealClock = std::chrono::steady_clock;

// Ends the program with the error in flight, so that its text is printed.
[[noreturn]] void end_program(
    const std::exception_ptr& error) noexcept {  // NOLINT(bugprone-exception-escape)
  std::rethrow_exception(error);
}

std::exception_ptr mistake(const std::string& text) {
  return std::make_exception_ptr(std::logic_error(text));
}

}  // namespace

// A century is as good as for ever, and cannot overflow.
SimThreads::SimThreads(SimDriver& driver, const SimOptions& options, std::uint64_t seed) noexcept
    : auto_advance_(options.auto_advance),
      patience_(std::min(options.patience, Duration(std::chrono::years(100))).get()),
      driver_(&driver),
      turns_(seed, patience_) {}

SimThreads::Member* SimThreads::this_member() const noexcept {
  auto* const member = static_cast<Member*>(wake::TurnTaker::of_this_thread());
  return member != nullptr && member->group.get() == this ? member : nullptr;
}

SimThreads::Role SimThreads::role_of_this_thread() const noexcept {
  const Member* const self = this_member();
  if (self == nullptr) return Role::outsider;
  return self->is_test() ? Role::test : Role::thread;
}

std::vector<SimThreads::Member*> SimThreads::members() const {
  std::vector<Member*> all;
  for (Turns::Player* const player : turns_.players()) all.push_back(static_cast<Member*>(player));
  return all;
}

std::shared_ptr<SimThread> SimThreads::add_thread(std::uint64_t seed) {
  if (auto* const other = static_cast<Member*>(wake::TurnTaker::of_this_thread()); other && !this_member()) {
    std::shared_ptr(other->group)->leave_if_alone();
    if (wake::TurnTaker::of_this_thread() != nullptr) {
      throw_logic_error("this thread is taking turns on another Sim; join that one's Threads first");
    }
  }
  const Lock lock(mutex_);
  if (test_ == nullptr) {
    auto test = std::make_shared<Member>(shared_from_this(), 0, 0);
    turns_.add(*test);
    test_ = std::move(test);
    wake::TurnTaker::of_this_thread() = test_.get();
  }
  auto thread = std::make_shared<Member>(shared_from_this(), ++threads_made_, seed);
  turns_.add(*thread);
  ++unjoined_;
  return thread;
}

void SimThreads::leave_if_alone() noexcept {
  std::shared_ptr<Member> test;  // it may be what keeps this object, so it outlives the lock
  const Lock lock(mutex_);
  if (test_ == nullptr || this_member() != test_.get() || test_->wait != nullptr) return;
  if (driver_ != nullptr && (unjoined_ != 0 || turns_.players().size() != 1 || error_)) return;
  wake::TurnTaker::of_this_thread() = nullptr;
  turns_.remove(*test_);
  test = std::move(test_);
}

// If there is an error, the test goes next, so that it hears while things are as they were.
void SimThreads::pass_turn(const Member& self) noexcept {
  if (turns_.ended()) return;
  const bool test_can_hear = test_->wait != nullptr ? test_->wait->may_throw : test_->is_settling;
  error_&& test_can_hear && !self.is_test() ? turns_.pass_to_test() : turns_.pass();
}

// Unwinding the others frees whatever lock they hold, so the one that is stuck can end too.
void SimThreads::wait_for_turn(Member& self, Lock& lock) noexcept {  // NOLINT(bugprone-exception-escape)
  if (turns_.wait(self, lock)) return;
  record(mistake(
      describe(static_cast<Member*>(turns_.current())->name() +
               " has kept its turn for longer than SimOptions::patience. It may be blocked on something "
               "of its own, such as a mutex that a waiting thread holds")));
  turns_.end();
  for (Member* const member : members()) unwind(*member);
}

void SimThreads::unwind(Member& thread) noexcept {
  if (thread.is_test()) return;
  thread.must_unwind = true;
  thread.is_ready |= thread.is_blocked;
  thread.signal.notify_all();
}

void SimThreads::block(Member& self, const Wait& wait) {
  Lock lock(mutex_);
  for (auto stuck_since = RealClock::now(); !wait.parker.unparked();) {
    if (wait.may_throw) throw_any_error(self);
    if (turns_.ended() && !self.is_test()) {
      self.signal.wait(lock);
    } else if (self.is_test() && (turns_.ended() || !turns_.any_ready())) {
      get_things_moving(self, wait, stuck_since, lock);
    } else {
      self.is_blocked = true;
      pass_turn(self);
      wait_for_turn(self, lock);
      self.is_blocked = false;
      if (wait.may_throw) stuck_since = RealClock::now();
    }
  }
}

// Every member is blocked. A destructor cannot ask the test to move the clock, so it does that in any case.
// It gives up after a time, and so does a wait in which only callbacks run, such as a ticker's.
void SimThreads::get_things_moving(Member& test, const Wait& wait, RealClock::time_point& stuck_since,
                                   Lock& lock) {
  const auto waits_for_a_time = [](const Turns::Player* player) {
    return static_cast<const Member*>(player)->wakes_at().has_value();
  };
  const bool time_will_tell = std::ranges::any_of(turns_.players(), waits_for_a_time);
  if (wait.may_throw && time_will_tell) stuck_since = RealClock::now();
  const bool worth_trying = time_will_tell || wait.may_throw || !test_has_heard_;
  if (worth_trying && RealClock::now() - stuck_since < patience_) {
    test.is_blocked = false;
    if (move_clock(!wait.may_throw, lock)) {
      if (turns_.ended()) return;
      test.is_ready = wait.parker.unparked();  // it may tie with the Threads that the same step has woken
      if (test.is_ready) pass_turn(test);
      return wait_for_turn(test, lock);
    }
    // A thread that is no member may yet unblock one, and nothing says whether there is such a thread.
    const auto has_news = [&] { return wait.parker.unparked() || (!turns_.ended() && turns_.any_ready()); };
    if (test.signal.wait_for(lock, patience_ / 10, has_news)) return;
  }

  const bool needs_the_clock = time_will_tell && !auto_advance_ && wait.may_throw;
  const std::exception_ptr deadlock = mistake(describe(
      needs_the_clock ? "deadlock, since without auto_advance only the test moves the clock" : "deadlock"));
  record(deadlock);
  if (wait.may_throw) return;
  const std::vector<Member*> all = members();
  if (std::ranges::all_of(all, [](Member* each) { return each->is_test() || each->must_unwind; })) {
    end_program(deadlock);
  }
  for (Member* const member : all) unwind(*member);
  stuck_since = RealClock::now();
}

bool SimThreads::move_clock(bool even_without_auto_advance, Lock& lock) noexcept {
  SimDriver* const driver = driver_;
  if (driver == nullptr || (!auto_advance_ && !even_without_auto_advance)) return false;
  if (!turns_.ended()) turns_.pass_to_test();  // the patience counts from here
  empty_sleeps_ = 0;
  lock.unlock();
  try {
    const bool moved = driver->step_alone();
    lock.lock();
    return moved;
  } catch (...) {
    lock.lock();
    record(std::current_exception());
    return true;
  }
}

void SimThreads::sleep(wake::Parker& parker, Nanos deadline) {
  this_member()->wait_as({parker, true, deadline});
}

void SimThreads::sleep_for_no_time() {
  constexpr std::size_t livelock_sleeps = 1'000'000;
  Member& self = *this_member();
  self.offer_turn();
  const Lock lock(mutex_);
  if (std::uncaught_exceptions() != 0) return;
  throw_any_error(self);
  if (++empty_sleeps_ % livelock_sleeps == 0)
    throw_logic_error("livelock: threads keep sleeping for no time");
}

void SimThreads::settle(Member& test, Lock& lock, bool until_error) noexcept {
  test.is_settling = until_error;
  while (!turns_.ended() && !(until_error && error_)) {
    pass_turn(test);  // even to itself, so that the patience counts from here
    wait_for_turn(test, lock);
    if (!turns_.any_ready()) break;
  }
  test.is_settling = false;
  empty_sleeps_ = 0;
}

void SimThreads::settle() {
  if (role_of_this_thread() != Role::test) return;
  Lock lock(mutex_);
  const std::shared_ptr<Member> test = test_;
  settle(*test, lock, true);
  lock.unlock();
  test->throw_any_error();
}

void SimThreads::join(Member& thread, bool may_throw) {
  Lock lock(mutex_);
  Member* const self = this_member();
  const bool takes_turns = self != nullptr && !turns_.ended();
  if (!thread.stop.stop_possible()) {  // the real thread could not be made
    turns_.remove(thread);
  } else if (takes_turns) {
    lock.unlock();
    self->wait_as({.parker = thread.end, .may_throw = may_throw, .joined = &thread});
    lock.lock();
  } else {
    lock.unlock();
    join_in_real_time(thread, may_throw ? patience_ : patience_ / 10);
    lock.lock();
  }
  --unjoined_;
  lock.unlock();
  leave_if_alone();
}

// While turns are still being taken, the test is in charge and an outsider can only wait.
void SimThreads::join_in_real_time(
    Member& thread, std::chrono::nanoseconds grace) noexcept {  // NOLINT(bugprone-exception-escape)
  const auto ends_within = [&](std::chrono::nanoseconds span) {
    thread.end.park_until(AnyTimePoint(RealClock::now() + span).nanos());
    return thread.end.unparked();
  };
  for (bool was_unwound = false; !ends_within(was_unwound ? patience_ : grace);) {
    const Lock lock(mutex_);
    if (was_unwound) end_program(mistake(describe(thread.name() + " does not end")));
    was_unwound = turns_.ended();
    if (was_unwound) unwind(thread);
  }
}

// Threads get every chance to end in their own way: a stop, and then the time for some sleeps. Those that
// still use the clock are unwound, since it is about to go. The rest carry on as ordinary threads.
void SimThreads::release() noexcept {  // NOLINT(bugprone-exception-escape)
  constexpr int most_steps = 1000;
  Lock lock(mutex_);
  SimTimeline& clock = std::exchange(driver_, nullptr)->clock();
  std::vector<std::stop_source> stops;
  for (const Member* const member : members()) stops.push_back(member->stop);
  lock.unlock();
  for (std::stop_source& stop : stops) stop.request_stop();

  const bool is_test = role_of_this_thread() == Role::test;
  lock.lock();
  for (int step = 0; is_test && step < most_steps; ++step) {
    settle(*test_, lock, false);
    Nanos latest = long_ago;
    for (const Member* const member : members())
      latest = later_of(latest, member->wakes_at().value_or(long_ago));
    if (latest == long_ago) break;
    lock.unlock();
    clock.move_to(latest);
    lock.lock();
  }
  if (is_test) settle(*test_, lock, false);
  for (Member* const member : members()) {
    if (!is_test || (member->wait != nullptr && member->wait->deadline)) unwind(*member);
  }
  if (is_test) settle(*test_, lock, false);
  turns_.end();
  if (error_ && !test_has_heard_ && std::uncaught_exceptions() == 0) end_program(error_);
  error_ = nullptr;
  lock.unlock();
  leave_if_alone();
}

void SimThreads::record(std::exception_ptr error) noexcept {
  if (!error_) error_ = std::move(error);
}

void SimThreads::throw_any_error(const Member& self) {
  if (self.must_unwind) throw Unwind();
  if (!self.is_test() || !error_) return;
  test_has_heard_ = true;
  std::rethrow_exception(std::exchange(error_, nullptr));
}

std::string SimThreads::describe(const std::string& mistake) const {
  std::string text = "horolog: " + mistake + ':';
  for (const Member* const member : members()) {
    text += "\n  " + member->name();
    if (const Wait* const wait = member->wait; wait == nullptr) {
      text += member == turns_.current() ? " is running" : " waits for its turn";
    } else if (wait->joined != nullptr) {
      text += " waits to join " + wait->joined->name();
    } else {
      text += std::string(" waits in ") + wait->parker.purpose();
      if (member->wakes_at()) text += " until " + std::to_string(*wait->deadline) + " ns";
    }
  }
  return text;
}

}  // namespace horolog::detail
