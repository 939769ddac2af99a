#include "durable/socket.hpp"

#include <winsock2.h>

namespace horolog::durable::detail {

// libpq has started Winsock.
bool wait_for_socket(int socket, Wanted wanted, Nanos span) noexcept {
  WSAPOLLFD watched{static_cast<SOCKET>(socket),
                    static_cast<SHORT>(wanted == Wanted::input ? POLLIN : POLLIN | POLLOUT), 0};
  return ::WSAPoll(&watched, 1, ceil_milliseconds(span)) != 0;
}

void hang_up(int socket) noexcept { ::shutdown(static_cast<SOCKET>(socket), SD_BOTH); }

}  // namespace horolog::durable::detail
