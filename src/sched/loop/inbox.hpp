// How other threads reach a Loop. They leave posts and interrupts here, and each turn collects what has come.
// Threads: the engine's mutex guards what has not been collected. The rest belongs to the Loop's thread.
#pragma once

#include <atomic>
#include <mutex>

#include "os/slab_pool.hpp"
#include "sched/engine.hpp"

namespace horolog::detail {

class Inbox {
 public:
  explicit Inbox(Engine& engine) noexcept : engine_(engine) {}

  // From any thread, with the mutex held. add_post() takes the callback, and may unlock to do so.
  void add_post(Callback& callback, std::unique_lock<Mutex>& lock);
  void add(InboxItem& item) noexcept;

  // Whether anything is here, collected or not.
  [[nodiscard]] bool has_work() const noexcept { return has_news_.load() || !collected_.empty(); }
  [[nodiscard]] std::size_t post_count() noexcept;

  // Makes the interrupted entries due, and the posts available to take_post().
  void collect() noexcept;

  [[nodiscard]] bool has_collected_post() const noexcept { return !collected_.empty(); }
  void take_post(Callback& into) noexcept;

  // Lets the places of the posts that have been taken be used again.
  void recycle() noexcept;

 private:
  struct Post : ListItem, os::PoolSlot {
    Callback callback;
  };

  Engine& engine_;
  os::SlabPool<Post> pool_;            // guarded by the mutex
  List<Post> arrived_;                 // guarded by the mutex
  List<InboxItem> interrupts_;         // guarded by the mutex
  std::size_t added_count_ = 0;        // guarded by the mutex
  std::atomic<bool> has_news_{false};  // written under the mutex; it spares most turns that lock
  alignas(64) List<Post> collected_;   // away from what the posters write
  List<Post> taken_;
  std::size_t taken_count_ = 0;
};

}  // namespace horolog::detail
