// All that the PostgreSQL store needs of the system: to wait for libpq's socket, and to end such a wait.
#pragma once

#include <horolog/time/nanos.hpp>

namespace horolog::durable::detail {

enum class Wanted { input, input_or_room };

// False if the span has passed. It may also return true for no reason, as after a signal.
[[nodiscard]] bool wait_for_socket(int socket, Wanted wanted, Nanos span) noexcept;

// Ends the connection without closing the socket, and so wakes a thread that waits for it.
void hang_up(int socket) noexcept;

}  // namespace horolog::durable::detail
