#include <horolog/adapters/detail/link.hpp>

#include <string>
#include <system_error>

namespace horolog::detail {

void throw_host_error(int error_number, const char* call) {
  throw std::system_error(error_number, std::generic_category(), std::string("horolog: ") + call);
}

// set_host() comes first because it refuses a second driver, so the host never watches one descriptor twice.
void Link::connect(Loop& loop) {
  loop.set_host(*this);
  loop_ = &loop;
  watch(loop.fd());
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
