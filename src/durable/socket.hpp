// The one thing that the PostgreSQL store needs of the system: to wait for libpq's socket, and to be
// interrupted.
#pragma once

#include <array>

#include <horolog/time/nanos.hpp>

namespace horolog::durable::detail {

enum class Wanted { input, input_or_room };

// False if the span has passed. It may also return true for no reason, as after a signal.
[[nodiscard]] bool wait_for_socket(int socket, Wanted wanted, Nanos span) noexcept;

// Once it is raised, every wait on it ends at once.
class Interrupt {
 public:
  Interrupt();  // throws std::system_error
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  void raise() noexcept;

  // Until the socket has input or the span has passed; a negative socket has none. False if it has been
  // raised.
  [[nodiscard]] bool wait(int socket, Nanos span) const noexcept;

 private:
  std::array<int, 2> pipe_{};
};

}  // namespace horolog::durable::detail
