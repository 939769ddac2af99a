// The part of the adapters that needs no host. It is out of line so that they compile with -fno-exceptions.

#include <horolog/adapters/link.hpp>

#include <string>
#include <system_error>

namespace horolog::detail {

// The Loop is asked first, so that the host never sees a second driver for one descriptor.
void Link::connect(Loop& loop) {
  loop.set_host(*this);
  loop_ = &loop;
  watch(loop.fd());
  watching_ = true;
  refresh();
}

void Link::disconnect() noexcept {
  if (loop_ == nullptr) return;
  loop_->remove_host();
  on_loop_destroyed();
}

void Link::on_loop_destroyed() noexcept {
  loop_ = nullptr;
  watching_ = false;
  unwatch();
}

void Link::on_pending_changed(bool any_pending) noexcept {
  any_pending_ = any_pending;
  refresh();
}

void Link::refresh() noexcept {
  if (watching_ && !polling_) update();
}

void Link::poll() {
  if (!watching_ || polling_) return;
  const auto end_turn = [](Link* link) {
    link->polling_ = false;
    link->refresh();
  };
  const std::unique_ptr<Link, decltype(end_turn)> turn(this);  // also if a callback throws
  polling_ = true;
  loop_->poll();
}

CLink::CLink(const void* host, HostErrorHandler on_error) : on_error_(std::move(on_error)) {
  if (host == nullptr) throw_invalid_argument("the host's loop is null");
}

void CLink::fail(int error_number, const char* call) {
  throw std::system_error(error_number, std::generic_category(), std::string("horolog: ") + call);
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

// Work that the Loop has reported keeps the host going anyway, and a turn reports the posts made during it.
void CLink::on_posted() noexcept {
  if (host_thread_.load() != std::this_thread::get_id() || any_pending() || in_turn()) return;
  owes_a_pass_ = true;
  refresh();
}

}  // namespace horolog::detail
