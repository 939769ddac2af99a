// The timeout of ppoll.

#include <poll.h>

#include <array>

#include "wake/linux/factories.hpp"
#include "wake/linux/multiplexer.hpp"

namespace horolog::wake {
namespace {

class PollBackend final : public Multiplexer {
 public:
  PollBackend() noexcept : Multiplexer("ppoll") {}

 private:
  long wait_for(Nanos span) override {
    std::array members{pollfd{interrupter(), POLLIN, 0}, pollfd{watched(), POLLIN, 0}};  // -1 is ignored
    const timespec timeout = os::to_timespec(span);
    return ::ppoll(members.data(), members.size(), span == never ? nullptr : &timeout, nullptr);
  }
};

}  // namespace

std::unique_ptr<Backend> make_poll_backend(ClockId /*clock*/) { return Multiplexer::make<PollBackend>(); }

}  // namespace horolog::wake
