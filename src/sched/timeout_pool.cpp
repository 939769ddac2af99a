#include "sched/timeout_pool.hpp"

#include <atomic>

namespace horolog::detail {
namespace {

// Serials come in blocks, so that pools seldom touch the shared counter.
constexpr std::uint64_t block_size = 1 << 16;
constinit std::atomic<std::uint64_t> blocks_taken{0};

// A plugin may have a copy of the library, and so of the counter. Each copy counts from a point that is
// scattered by the counter's address. The top bit keeps a serial from being zero.
std::uint64_t take_block() noexcept {
  const std::uint64_t origin = reinterpret_cast<std::uintptr_t>(&blocks_taken) * 0x9e3779b97f4a7c15 >> 16;
  return (origin + blocks_taken.fetch_add(1, std::memory_order_relaxed)) * block_size | std::uint64_t{1}
                                                                                            << 63;
}

}  // namespace

TimerId TimeoutPool::issue_id(PooledEntry& entry) noexcept {
  if (next_serial_ % block_size == 0) next_serial_ = take_block();
  TimerId id;
  id.serial_ = entry.serial = next_serial_++;
  id.index_ = entry.index;
  return id;
}

PooledEntry* TimeoutPool::find(TimerId id) noexcept {
  PooledEntry* const entry = id ? entries_.find(id.index_) : nullptr;
  return entry != nullptr && entry->serial == id.serial_ ? entry : nullptr;
}

}  // namespace horolog::detail
