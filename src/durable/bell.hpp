// Wakes one thread, from any other. A ring that comes before the wait is not lost, and a Sim sees the wait.
#pragma once

#include <horolog/chan/channel.hpp>

namespace horolog::durable::detail {

class Bell {
 public:
  void ring() noexcept { static_cast<void>(rings_.try_send(true)); }
  void wait() { rings_.receive(); }

 private:
  chan::Channel<bool> rings_{1};
};

}  // namespace horolog::durable::detail
