#include "durable/socket.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace horolog::durable::detail {

bool wait_for_socket(int socket, Wanted wanted, Nanos span) noexcept {
  pollfd watched{socket, static_cast<short>(wanted == Wanted::input ? POLLIN : POLLIN | POLLOUT), 0};
  return ::poll(&watched, 1, ceil_milliseconds(span)) != 0;
}

void hang_up(int socket) noexcept { ::shutdown(socket, SHUT_RDWR); }

}  // namespace horolog::durable::detail
