// Reads a fuzzer's bytes as choices and times. Past the end, every byte is zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <horolog/time/nanos.hpp>

namespace horolog::fuzz {

class Input {
 public:
  explicit Input(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  std::uint8_t byte() {
    if (empty()) return 0;
    const std::uint8_t first = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return first;
  }

  std::size_t below(std::size_t limit) { return byte() % limit; }

  // Of any scale, so that ties, slot boundaries and overflow are all a byte or two away.
  Nanos span() {
    const std::uint8_t scale = byte();
    const Nanos digits = byte();
    if (scale == 255) return never - digits;
    if (scale == 254) return long_ago + digits;
    if (scale >= 240) return -digits;
    const int shift = scale < 112 ? scale / 4 : (scale - 112) % 56;  // short spans are the more common
    return (digits << shift) + scale % 3 - 1;
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

}  // namespace horolog::fuzz
