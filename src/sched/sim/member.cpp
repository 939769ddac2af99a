#include "sched/sim/member.hpp"

#include <horolog/detail/service.hpp>
#include <horolog/timer.hpp>

#include "sched/before_timed_park.hpp"

namespace horolog::detail {

void SimThreads::Member::start(std::stop_source source) noexcept {
  const Lock lock(group->mutex_);
  stop = std::move(source);
  group->turns_.make_ready(*this);
}

void SimThreads::Member::run(const std::function<void()>& body,
                             const std::function<void()>& destroy_body) noexcept {
  of_this_thread() = this;
  before_timed_park_of_this_thread() = &wait_with_real_timeout;
  Seeds::seed_this_thread(seed_);
  Lock lock(group->mutex_);
  thread.attach();
  group->wait_for_turn(*this, lock);
  lock.unlock();

  std::exception_ptr error;
  try {
    body();
  } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): its only purpose was to end the body
  } catch (...) {
    error = std::current_exception();
  }
  destroy_body();
  of_this_thread() = nullptr;
  before_timed_park_of_this_thread() = nullptr;

  lock.lock();
  if (error) group->record(std::move(error));
  lock.unlock();
  end.unpark();
  lock.lock();
  group->pass_turn(*this, lock);
  group->turns_.remove(*this);
  thread.detach();
  group->turns_.leave(lock);
  if (found_the_test_stuck) group->watch_stuck_test(*this);
}

void SimThreads::Member::throw_any_error() {
  if (const Member* const self = group->this_member(); self != nullptr && !self->is_test()) return;
  Lock lock(group->mutex_);
  const std::exception_ptr error = std::exchange(group->error_, nullptr);
  group->test_has_heard_ |= error != nullptr;
  lock.unlock();
  group->leave_if_alone();
  if (error) std::rethrow_exception(error);
}

void SimThreads::Member::offer_turn() noexcept {
  Lock lock(group->mutex_);
  group->turns_.make_ready(*this);
  group->pass_turn(*this, lock);
  group->wait_for_turn(*this, lock);
}

const SimThreads::Wait* SimThreads::Member::exchange_wait(const Wait* next) noexcept {
  const Lock lock(group->mutex_);
  if (wakes_at()) --group->timed_waits_;
  const Wait* const previous = std::exchange(wait, next);
  if (wakes_at()) ++group->timed_waits_;
  return previous;
}

// A wait does not throw while the stack is being unwound, because that would end the program.
void SimThreads::Member::wait_as(Wait what) {
  what.may_throw = what.may_throw && std::uncaught_exceptions() == 0;
  const std::shared_ptr<SimThreads> outlives_the_sim = group;
  const Wait* const outer = exchange_wait(&what);
  const auto restore = [&](Member* /*self*/) { exchange_wait(outer); };
  const std::unique_ptr<Member, decltype(restore)> even_if_it_throws(this, restore);
  park(what.parker, never);
}

// The Thread gives up its turn as in any other wait, and a timer in real time stands in for the timeout.
void SimThreads::Member::wait_with_real_timeout(wake::Parker& parker, const Timeline& real_clock,
                                                Nanos deadline) {
  const std::chrono::nanoseconds left(time_until(deadline, real_clock.now()));
  if (left.count() == 0) return;
  const Timer timeout(service_timers(), left, [&] { parker.unpark(); });
  parker.set_real_timeout(default_timeline().time_of(deadline, real_clock));
  static_cast<Member*>(of_this_thread())->wait_as({.parker = parker, .may_throw = true});
}

// If a plain thread is the unparker, the test may be in a stall, waiting in real time for such news.
void SimThreads::Member::interrupt() noexcept {
  const Lock lock(group->mutex_);
  if (is_blocked) group->turns_.make_ready(*this);
  if (group->turns_.ended()) {
    signal();
  } else if (group->turns_.current() == group->test_.get() && group->this_member() == nullptr) {
    group->test_->signal();
  }
}

}  // namespace horolog::detail
