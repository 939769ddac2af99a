#include <horolog/coro/async_ticker.hpp>

namespace horolog {
namespace {

Nanos now_on(const Scheduler& scheduler) noexcept { return AnyTimePoint(scheduler.now()).nanos(); }

}  // namespace

AsyncTicker::AsyncTicker(Scheduler& scheduler, Duration period, Missed policy)
    : AsyncTicker(scheduler, to_time_point(deadline_after(now_on(scheduler), period.nanos())), period,
                  policy) {}

// A first tick that has saturated has no phase to keep.
AsyncTicker::AsyncTicker(Scheduler& scheduler, AnyTimePoint first, Duration period, Missed policy)
    : scheduler_(scheduler),
      cadence_{.due = first.nanos() == long_ago ? now_on(scheduler) : first.nanos(),
               .period = checked_period(period),
               .policy = policy} {}

AsyncTicker::~AsyncTicker() {
  if (waiter_ != nullptr) waiter_->end();
}

void AsyncTicker::reset() {
  cadence_.due = deadline_after(now_on(scheduler_), cadence_.period);
  if (waiter_ != nullptr) waiter_->move_to(cadence_.due);
}

void AsyncTicker::reset(Duration period) {
  cadence_.period = checked_period(period);
  reset();
}

namespace detail {

TickWait::TickWait(AsyncTicker& ticker, DeadlineToken stop) noexcept
    : ticker_(ticker), suspension_(ticker.scheduler_, std::move(stop)) {}

bool TickWait::begin(std::coroutine_handle<> coroutine) {
  if (ticker_.waiter_ != nullptr) throw_logic_error("another coroutine is awaiting this AsyncTicker already");
  ticker_.waiter_ = this;
  waiting_ = true;
  return suspension_.begin(coroutine, ticker_.cadence_.due);
}

std::optional<Tick> TickWait::finish() noexcept {
  end();
  if (stopped()) return std::nullopt;
  return ticker_.cadence_.take(now_on(ticker_.scheduler_));
}

void TickWait::end() noexcept {
  suspension_.end();
  if (std::exchange(waiting_, false)) ticker_.waiter_ = nullptr;
}

}  // namespace detail
}  // namespace horolog
