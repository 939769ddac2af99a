#include "durable/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace horolog::durable::detail {

bool wait_for_socket(int socket, Wanted wanted, Nanos span) noexcept {
  pollfd watched{socket, static_cast<short>(wanted == Wanted::input ? POLLIN : POLLIN | POLLOUT), 0};
  return ::poll(&watched, 1, ceil_milliseconds(span)) != 0;
}

Interrupt::Interrupt() {
  if (::pipe2(pipe_.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::system_category(), "horolog: cannot make a pipe");
  }
}

Interrupt::~Interrupt() {
  for (const int end : pipe_) ::close(end);
}

void Interrupt::raise() noexcept { [[maybe_unused]] const auto cannot_fail = ::write(pipe_[1], "", 1); }

bool Interrupt::wait(int socket, Nanos span) const noexcept {
  std::array<pollfd, 2> watched{{{pipe_[0], POLLIN, 0}, {socket, POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), span == never ? -1 : ceil_milliseconds(span));
  return watched[0].revents == 0;
}

}  // namespace horolog::durable::detail
