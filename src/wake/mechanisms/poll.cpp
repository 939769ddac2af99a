// The timeout of ppoll.

#include <poll.h>

#include <array>

#include "wake/mechanisms/mechanisms.hpp"
#include "wake/mechanisms/multiplexer.hpp"

namespace horolog::wake {
namespace {

class PollWaker final : public Multiplexer {
 public:
  PollWaker() noexcept : Multiplexer("ppoll") {}

 private:
  long wait_for(Nanos span) override {
    std::array members{pollfd{interrupter(), POLLIN, 0}, pollfd{watched(), POLLIN, 0}};  // -1 is ignored
    const timespec timeout = to_timespec(span);
    return ::ppoll(members.data(), members.size(), span == never ? nullptr : &timeout, nullptr);
  }
};

}  // namespace

std::unique_ptr<Waker> make_poll_waker(ClockId /*clock*/) { return Multiplexer::make<PollWaker>(); }

}  // namespace horolog::wake
