// The timeout of pselect.

#include <sys/select.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "wake/linux/factories.hpp"
#include "wake/linux/multiplexer.hpp"

namespace horolog::wake {
namespace {

class SelectBackend final : public Multiplexer {
 public:
  SelectBackend() noexcept : Multiplexer("pselect") {}

 private:
  static constexpr std::size_t word_bits = CHAR_BIT * sizeof(unsigned long);

  long wait_for(Nanos span) override {
    const int other = watched();
    const int count = std::max(interrupter(), other) + 1;
    readable_.assign(static_cast<std::size_t>(std::max(count, FD_SETSIZE)) / word_bits + 1, 0);
    for (const int member : {interrupter(), other}) {
      const auto index = static_cast<std::size_t>(member);
      if (member >= 0) readable_[index / word_bits] |= 1UL << (index % word_bits);
    }
    const timespec timeout = os::to_timespec(span);
    return ::pselect(count, reinterpret_cast<fd_set*>(readable_.data()), nullptr, nullptr,
                     span == never ? nullptr : &timeout, nullptr);
  }

  std::vector<unsigned long> readable_;  // an fd_set ends at descriptor 1023; the kernel takes any length
};

}  // namespace

std::unique_ptr<Backend> make_select_backend(ClockId /*clock*/) { return Multiplexer::make<SelectBackend>(); }

}  // namespace horolog::wake
