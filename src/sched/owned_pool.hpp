// The entries of set_timeout and set_interval, in chunks that go back to the system after a burst.
// Threads: one at a time. Nothing here runs a callback's code, except the destructor for what a fork left.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <horolog/queue/list.hpp>
#include <horolog/scheduler.hpp>

namespace horolog::detail {

struct OwnedEntry : PeriodicEntry {
  std::uint64_t serial = 0;  // zero once its id is spent
  std::uint32_t index = 0;
  std::uint32_t next_free = 0;  // within its chunk
};

class OwnedPool {
 public:
  // An entry with an empty callback. Throws std::bad_alloc, and then nothing has changed.
  [[nodiscard]] OwnedEntry& acquire();

  // Requires that its callback is empty and its id spent.
  void release(OwnedEntry& entry) noexcept;

  // An id that no other entry in this process has had.
  [[nodiscard]] TimerId name(OwnedEntry& entry) noexcept;

  // Null unless the id is this pool's and not spent.
  [[nodiscard]] OwnedEntry* find(TimerId id) const noexcept;

 private:
  static constexpr std::uint32_t chunk_size = 512;
  static constexpr std::size_t spare_limit = 8;  // about 400 KiB

  struct Chunk : queue::ListItem {
    std::uint32_t used = 0;
    std::uint32_t first_free = 0;
    std::array<OwnedEntry, chunk_size> entries;
  };

  void add_chunk();
  void remove_chunk(std::uint32_t number) noexcept;

  std::vector<std::unique_ptr<Chunk>> chunks_;  // null where one has been removed
  std::vector<std::uint32_t> removed_;          // those places; it has room for all
  queue::List<Chunk> with_room_;
  std::size_t spare_count_ = 0;  // chunks that are wholly unused
  std::uint64_t next_serial_ = 0;
};

}  // namespace horolog::detail
