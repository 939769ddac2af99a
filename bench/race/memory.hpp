// The memory that a pending timer takes. The programs in go/, tokio/ and netty/ mirror this file.
#pragma once

#include <cstdio>

#include "race/harness.hpp"

namespace bench {

// How much the resident set grows, the timer objects included.
template <Contender C>
void memory(std::size_t n) {
  C contender;
  const double before = resident_bytes();
  Pool<C, Bare<C>> pool(contender, n);
  Random random(1);
  repeat(contender, n, [&] { contender.start(pool.add(), margin + some_delay(random)); });
  if constexpr (ServiceContender<C>) contender.flush();
  std::printf("bytes=%.1f\n", (resident_bytes() - before) / static_cast<double>(n));
}

}  // namespace bench
