#include "sched/sim/member.hpp"

namespace horolog::detail {

void SimThreads::Member::start(std::stop_source source) noexcept {
  const Lock lock(group->mutex_);
  stop = std::move(source);
  is_ready = true;
}

void SimThreads::Member::run(const std::function<void()>& body,
                             const std::function<void()>& destroy_body) noexcept {
  of_this_thread() = this;
  Seeds::seed_this_thread(seed_);
  Lock lock(group->mutex_);
  group->wait_for_turn(*this, lock);
  lock.unlock();

  std::exception_ptr error;
  try {
    body();
  } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): it has served its purpose
  } catch (...) {
    error = std::current_exception();
  }
  destroy_body();
  of_this_thread() = nullptr;

  lock.lock();
  if (error) group->record(std::move(error));
  lock.unlock();
  end.unpark();
  lock.lock();
  group->turns_.remove(*this);
  group->pass_turn(*this);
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
  is_ready = true;
  group->pass_turn(*this);
  group->wait_for_turn(*this, lock);
}

// An exception during unwinding would end the program, so a destructor's wait gets none then.
void SimThreads::Member::wait_as(Wait what) {
  what.may_throw = what.may_throw && std::uncaught_exceptions() == 0;
  const auto exchange_wait = [this](const Wait* next) {
    const Lock lock(group->mutex_);
    return std::exchange(wait, next);
  };
  const std::shared_ptr<SimThreads> outlives_the_sim = group;
  const Wait* const outer = exchange_wait(&what);
  const auto restore = [&](Member* /*self*/) { exchange_wait(outer); };
  const std::unique_ptr<Member, decltype(restore)> even_if_it_throws(this, restore);
  park(what.parker, never);
}

// The test may be waiting in real time for just this, if the unparker is no member.
void SimThreads::Member::interrupt() noexcept {
  const Lock lock(group->mutex_);
  is_ready |= is_blocked;
  if (group->turns_.ended()) {
    signal.notify_all();
  } else if (group->turns_.current() == group->test_.get()) {
    group->test_->signal.notify_all();
  }
}

}  // namespace horolog::detail
