#include "sched/owned_pool.hpp"

#include <atomic>

#include "wake/pages.hpp"

namespace horolog::detail {

OwnedEntry& OwnedPool::acquire() {
  if (with_room_.empty()) add_chunk();
  Chunk& chunk = *with_room_.begin();
  OwnedEntry& entry = chunk.entries[chunk.first_free];
  chunk.first_free = entry.next_free;
  if (chunk.used++ == 0) --spare_count_;
  if (chunk.used == chunk_size) chunk.unlist();
  return entry;
}

void OwnedPool::release(OwnedEntry& entry) noexcept {
  const std::uint32_t number = entry.index / chunk_size;
  Chunk& chunk = *chunks_[number];
  entry.next_free = std::exchange(chunk.first_free, entry.index % chunk_size);
  if (chunk.used-- == chunk_size) with_room_.push_back(chunk);
  if (chunk.used == 0 && ++spare_count_ > spare_limit) remove_chunk(number);
}

void OwnedPool::add_chunk() {
  if (removed_.empty()) {
    if (removed_.capacity() <= chunks_.size()) removed_.reserve(2 * chunks_.size() + 1);
    chunks_.emplace_back();
    removed_.push_back(static_cast<std::uint32_t>(chunks_.size() - 1));
  }
  const std::uint32_t number = removed_.back();
  Chunk& chunk = *(chunks_[number] = std::make_unique_for_overwrite<Chunk>());
  removed_.pop_back();
  for (std::uint32_t at = 0; at < chunk_size; ++at) {
    chunk.entries[at].index = number * chunk_size + at;
    chunk.entries[at].next_free = at + 1;
  }
  with_room_.push_back(chunk);
  ++spare_count_;
}

void OwnedPool::remove_chunk(std::uint32_t number) noexcept {
  Chunk* const chunk = chunks_[number].release();
  chunk->unlist();
  std::destroy_at(chunk);
  wake::discard_pages(chunk, sizeof(Chunk));
  ::operator delete(chunk);
  removed_.push_back(number);
  --spare_count_;
}

TimerId OwnedPool::name(OwnedEntry& entry) noexcept {
  // Serials come in blocks, so that pools seldom touch the shared counter.
  constexpr std::uint64_t block = 1 << 16;
  static std::atomic<std::uint64_t> next_block{block};
  if (next_serial_ % block == 0) next_serial_ = next_block.fetch_add(block, std::memory_order_relaxed);

  TimerId id;
  id.serial_ = entry.serial = next_serial_++;
  id.index_ = entry.index;
  return id;
}

OwnedEntry* OwnedPool::find(TimerId id) const noexcept {
  const std::size_t number = id.index_ / chunk_size;
  if (!id || number >= chunks_.size() || chunks_[number] == nullptr) return nullptr;
  OwnedEntry& entry = chunks_[number]->entries[id.index_ % chunk_size];
  return entry.serial == id.serial_ ? &entry : nullptr;
}

}  // namespace horolog::detail
