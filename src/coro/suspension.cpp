#include <horolog/coro/detail/suspension.hpp>

namespace horolog::detail {

// The stop callback comes first, because starting the timer must be the last touch of the frame.
bool Suspension::begin(std::coroutine_handle<> coroutine, Nanos deadline) {
  end();
  InterruptibleTimer& timer = timer_.emplace(scheduler_, [coroutine] { coroutine.resume(); });
  if (stop_.stop_possible()) on_stop_.emplace(stop_, Interrupt{timer});
  return timer.start_at(to_time_point(deadline));
}

void Suspension::end() noexcept {
  on_stop_.reset();  // waits for an interrupt that another thread has begun
  timer_.reset();
}

}  // namespace horolog::detail
