// How other threads reach a Loop. They leave posts and interrupts here, and each turn collects what has come.
// Threads: the engine's mutex guards what has not been collected. The rest belongs to the Loop's thread.
#pragma once

#include <atomic>
#include <mutex>

#include "sched/engine.hpp"
#include "sched/slab_pool.hpp"

namespace horolog::detail {

class Inbox {
 public:
  explicit Inbox(Engine& engine) noexcept : engine_(engine) {}

  // From any thread, with the mutex held. add_post() takes the callback, and may unlock to do so.
  void add_post(Callback& callback, std::unique_lock<Mutex>& lock);
  void add(InboxItem& item) noexcept;

  // Whether anything is here, collected or not.
  [[nodiscard]] bool has_work() const noexcept { return has_news_.load() || collected_.first != nullptr; }
  [[nodiscard]] std::size_t post_count() noexcept;

  // Makes the interrupted entries due, and the posts available to take_post().
  void collect() noexcept;

  [[nodiscard]] bool has_collected_post() const noexcept { return collected_.first != nullptr; }
  void take_post(Callback& into) noexcept;

  // Lets the places of the posts that have been taken be used again.
  void recycle() noexcept;

 private:
  struct Post : PoolSlot {
    Post* next = nullptr;
    Callback callback;
  };

  // First in, first out.
  struct Posts {
    void append(Posts others) noexcept;
    void append(Post& post) noexcept;
    Post& pop() noexcept;

    Post* first = nullptr;
    Post* last = nullptr;
    std::size_t count = 0;
  };

  Engine& engine_;
  SlabPool<Post> pool_;                // guarded by the mutex
  Posts arrived_;                      // guarded by the mutex
  List<InboxItem> interrupts_;         // guarded by the mutex
  std::atomic<bool> has_news_{false};  // written under the mutex; it spares most turns that lock
  alignas(64) Posts collected_;        // away from what the posters write
  Posts taken_;
};

}  // namespace horolog::detail
