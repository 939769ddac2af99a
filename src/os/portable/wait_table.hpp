// Who is asleep on which address, for systems whose kernel does not keep that for us, or not precisely
// enough.
#pragma once

#include <array>
#include <cstdint>

#include <horolog/detail/list.hpp>

#include "os/parking.hpp"

namespace horolog::os {

// Each sleeper is an object on its thread's stack, which has a `word` and derives from ListItem.
template <class Lock, class Sleeper>
class WaitTable {
 public:
  struct alignas(64) Bucket {
    // Unlists and returns the one that has slept longest on that word, or null.
    Sleeper* take_first(const Word* word) noexcept {
      for (Sleeper& sleeper : sleepers) {
        if (sleeper.word != word) continue;
        sleeper.unlist();
        return &sleeper;
      }
      return nullptr;
    }

    Lock lock;  // guards the list
    detail::List<Sleeper> sleepers;
  };

  [[nodiscard]] Bucket& bucket_of(const Word* word) noexcept {
    const std::uint64_t address = reinterpret_cast<std::uintptr_t>(word);
    return buckets[static_cast<std::size_t>(address * 0x9e3779b97f4a7c15 >> (64 - bits))];
  }

  static constexpr unsigned bits = 6;
  std::array<Bucket, 1U << bits> buckets;
};

}  // namespace horolog::os
