#include <horolog/adapters/detail/c_link.hpp>

namespace horolog::detail {

CLink::CLink(const void* host, HostErrorHandler on_error) : on_error_(std::move(on_error)) {
  if (host == nullptr) throw_invalid_argument("the host's loop is null");
}

// Without on_error nothing is caught, so that the program ends with the thrower still on the stack.
void CLink::serve() noexcept {  // NOLINT(bugprone-exception-escape)
  const std::shared_ptr<Link> self = shared_from_this();
  host_thread_.store(std::this_thread::get_id());
  owes_a_pass_ = false;
  if (!on_error_) return poll();
  try {
    poll();
  } catch (...) {
    on_error_(std::current_exception());
  }
}

void CLink::review() noexcept {
  host_thread_.store(std::this_thread::get_id());
  owes_a_pass_ = !any_pending() && loop_has_work();
  refresh();
}

// Without on_error the exception meets this noexcept, and the program ends with its message.
void CLink::give_up(int error_number, const char* call) noexcept {  // NOLINT(bugprone-exception-escape)
  [[maybe_unused]] const std::shared_ptr<Link> self = shared_from_this();  // on_error may destroy the driver
  disconnect();
  if (!on_error_) throw_host_error(error_number, call);
  try {
    throw_host_error(error_number, call);
  } catch (...) {
    on_error_(std::current_exception());
  }
}

// Nothing is needed if the Loop has reported work, because the host keeps running then. Nor is it during a
// turn, because the Loop reports the post when the turn ends.
void CLink::on_posted() noexcept {
  if (has_timer()) wake();
  if (host_thread_.load() != std::this_thread::get_id() || any_pending() || in_turn()) return;
  owes_a_pass_ = true;
  refresh();
}

}  // namespace horolog::detail
