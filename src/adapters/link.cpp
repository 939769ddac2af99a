#include <horolog/adapters/detail/link.hpp>

#include <string>
#include <system_error>

namespace horolog::detail {
namespace {

Nanos steady_now() noexcept { return AnyTimePoint(std::chrono::steady_clock::now()).nanos(); }

}  // namespace

void throw_host_error(int error_number, const char* call) {
  throw std::system_error(error_number, std::generic_category(), std::string("horolog: ") + call);
}

// Another thread's post may use the host's timer as soon as the Loop has a host, so that is made first. But
// the descriptor is watched last, so that the host never watches one twice: set_host() refuses a second
// driver.
void Link::connect(Loop& loop) {
  has_timer_ = !loop.has_fd();
  try {
    if (has_timer_) make_timer();
    loop.set_host(*this, has_timer_ ? HostWaits::on_its_timer : HostWaits::on_fd);
  } catch (...) {
    if (has_timer_) unwatch();
    throw;
  }
  loop_ = &loop;
  if (!has_timer_) watch(loop.fd());
  connected_ = true;
  refresh();
}

void Link::disconnect() noexcept {
  if (loop_ == nullptr) return;
  loop_->remove_host();
  on_loop_destroyed();
}

void Link::on_loop_destroyed() noexcept {
  loop_ = nullptr;
  connected_ = false;
  unwatch();
}

void Link::on_pending_changed(bool any_pending) noexcept {
  any_pending_ = any_pending;
  refresh();
}

void Link::on_next_poll_in(Duration span) noexcept {
  next_poll_ = deadline_after(steady_now(), span.nanos());
  refresh();
}

Nanos Link::time_to_next_poll() const noexcept {
  return next_poll_ == never ? never : time_until(next_poll_, steady_now());
}

void Link::refresh() noexcept {
  if (connected_ && !in_turn_) update();
}

void Link::poll() {
  if (!connected_ || in_turn_) return;
  const auto end_turn = [](Link* link) {
    link->in_turn_ = false;
    link->refresh();
  };
  const std::unique_ptr<Link, decltype(end_turn)> turn(this);  // ends the turn even if a callback throws
  in_turn_ = true;
  loop_->poll();
}

}  // namespace horolog::detail
