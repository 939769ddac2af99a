// Returns memory to the kernel, which free() does only at the very top of the heap.
#pragma once

#include <cstddef>

namespace horolog::os {

// Discards the whole pages within a block. What they held is lost, but they can be written again.
void discard_pages(void* block, std::size_t size) noexcept;

}  // namespace horolog::os
