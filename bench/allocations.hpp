// Counts allocations, by standing in for glibc's allocator. That sees operator new, and also Asio, which
// calls aligned_alloc itself. It does not see memory that is mapped directly.
#pragma once

#include <cstddef>

namespace bench {

// How many the calling thread has made.
std::size_t allocations_of_this_thread() noexcept;

}  // namespace bench
