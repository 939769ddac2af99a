// The entries that a scheduler owns, which are those of set_timeout and set_interval, and their ids.
// Threads: guarded as the engine is. Nothing here runs a callback's code.
#pragma once

#include <cstdint>

#include <horolog/scheduler.hpp>

#include "os/slab_pool.hpp"

namespace horolog::detail {

struct PooledEntry : PeriodicEntry, os::PoolSlot {
  std::uint64_t serial = 0;          // zero once its id is spent
  PooledEntry* next_post = nullptr;  // in a PostBacklog
};

class TimeoutPool {
 public:
  // An entry with an empty callback. It must come back with one too, and with its id spent.
  [[nodiscard]] PooledEntry& acquire() { return entries_.acquire(); }
  void release(PooledEntry& entry) noexcept { entries_.release(entry); }

  // An id that no other entry in this process has had.
  [[nodiscard]] TimerId issue_id(PooledEntry& entry) noexcept;

  // Null unless the id is this pool's and not spent.
  [[nodiscard]] PooledEntry* find(TimerId id) noexcept;

  template <class Visit>
  void for_each(Visit visit) {
    for (std::uint32_t index = 0; index < entries_.capacity(); ++index) {
      if (PooledEntry* const entry = entries_.find(index)) visit(*entry);
    }
  }

 private:
  os::SlabPool<PooledEntry> entries_;
  std::uint64_t next_serial_ = 0;
};

}  // namespace horolog::detail
