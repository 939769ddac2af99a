// One queue of timers with all its rules: what a Loop and a Sim each have, and each shard of a Runtime.
// A driver derives from it to say how it waits and when it runs a turn.
// Threads:  a shared engine guards its state with one lock; a Loop's belongs to one thread and takes none.
//           No user code (a callback, or its move or destruction) runs under that lock.
//           Lock order: the fork registry, lock_, then a waker's or a timeline's own.
// Lifetime: owners_ counts the scheduler, its timers, and calls that let go of the lock for a while.
//           The Guard that finds it at zero deletes the engine.
//
// engine.cpp starts and stops entries, engine_turn.cpp runs them, engine_owned.cpp has those that the
// scheduler owns, and engine_wall.cpp those on the wall clock.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include <horolog/queue/heap.hpp>
#include <horolog/queue/list.hpp>
#include <horolog/sched/interruptible_timer.hpp>
#include <horolog/sched/timeline.hpp>
#include <horolog/scheduler.hpp>
#include <horolog/wake/lock.hpp>
#include <horolog/wall_timer.hpp>

#include "sched/owned_pool.hpp"
#include "wake/right_of_way.hpp"
#include "wake/thread.hpp"

namespace horolog::detail {

// Which of an engine's two queues an entry uses.
enum class Line { steady, wall };

struct PostedEntry : Entry {
  Mail mail{*this, true};
};

class Engine : public Core {
 public:
  [[nodiscard]] static Engine& of(const Entry& entry) noexcept { return static_cast<Engine&>(*entry.core); }

  [[nodiscard]] Timeline& timeline() const noexcept { return *timeline_; }
  [[nodiscard]] Nanos now() const noexcept;
  [[nodiscard]] virtual std::size_t pending() noexcept;
  [[nodiscard]] Stats stats() noexcept;

  bool stop_and_wait(Entry& entry, Line line) noexcept;
  void detach(Entry& entry, Line line) noexcept;
  [[nodiscard]] std::optional<Nanos> deadline_of(const Entry& entry) noexcept;

  // The first tick is a period from now, unless it is given.
  bool start_ticking(PeriodicEntry& entry, std::optional<Nanos> first, Nanos period);

  // These two take the callback. `span` is a timeout's delay or an interval's period.
  TimerId start_owned(Callback& callback, Nanos span);
  void post(Callback& callback);
  bool clear(TimerId id) noexcept;

  bool start_unless(const std::atomic<bool>& interrupted, Entry& entry, Nanos deadline);
  virtual void expedite(Mail& mail) noexcept;
  virtual void withdraw(Mail& /*mail*/) noexcept {}

  void attach_wall();
  bool start_wall(WallEntry& entry, Nanos deadline);
  bool stop_wall(WallEntry& entry) noexcept;
  [[nodiscard]] std::optional<Nanos> wall_deadline_of(const WallEntry& entry) noexcept;

  // The end of the scheduler, in this order. A Runtime takes each step on all its shards before the next,
  // because callbacks and their destructors may use any shard.
  virtual void refuse_new_work() noexcept;
  virtual void stop_driving() noexcept {}
  void drop_pending() noexcept;
  void release() noexcept;

 protected:
  enum class Threads { one, many };

  Engine(Threads threads, std::shared_ptr<Timeline> timeline, wake::CounterRate rate) noexcept;

  // Holds the lock, or on a Loop checks the thread in a debug build.
  class Guard {
   public:
    explicit Guard(Engine& engine) noexcept : engine_(engine), claimed_(checks_threads && engine.claim()) {
      lock();
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

    ~Guard() {
      const bool last = engine_.owners_ == 0;
      unlock();
      if (claimed_) engine_.unclaim();
      if (last) [[unlikely]]
        delete &engine_;
    }

    void lock() noexcept {
      if (!engine_.shared_) return;
      wake::RightOfWay::lock(engine_.lock_);
      if (engine_.state_ == State::forked) [[unlikely]]
        engine_.forget_parents_entries();
    }

    void unlock() noexcept {
      if (engine_.shared_) engine_.lock_.unlock();
    }

   private:
    static constexpr bool checks_threads = std::is_same_v<DebugClaim, Claim>;

    Engine& engine_;
    bool claimed_;
  };

  // Lets go of a Guard's lock for a scope. The caller must own a share in the engine.
  class Unlocked {
   public:
    explicit Unlocked(Guard& guard) noexcept : guard_(guard) { guard_.unlock(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() { guard_.lock(); }

   private:
    Guard& guard_;
  };

  // Marks this thread as the one that runs callbacks, for a scope. Requires the lock at both ends.
  class Driving {
   public:
    explicit Driving(Engine& engine) noexcept : engine_(engine) { engine_.driver_ = wake::this_thread_id(); }
    Driving(const Driving&) = delete;
    Driving& operator=(const Driving&) = delete;
    ~Driving() { engine_.driver_ = 0; }

   private:
    Engine& engine_;
  };

  // A thread that is blocked until the driver has news. The driver unlists and unparks it under the lock.
  struct Watcher : queue::ListItem {
    wake::Parker parker;
    bool cancelled = false;  // for stop_and_wait: the driver cancelled a run on its behalf
  };

  enum class State {
    ready,
    dormant,  // its driver must be started first
    forked,   // it still holds the parent's entries; dormant once they are forgotten
    closed,
  };

  // What drivers may provide. All but submit() are called with the lock held.
  virtual void start_driver() {}
  virtual void open_wall_alarm() {}
  virtual void before_wall_start(Nanos /*deadline*/) {}
  virtual void submit(std::unique_ptr<PostedEntry>& entry);
  void on_earlier_deadline(Nanos /*deadline*/) noexcept override {}
  void on_drained() noexcept override {}
  bool claim() noexcept override { return false; }
  void unclaim() noexcept override {}

  // What drivers use, with the lock held.
  [[nodiscard]] bool closed() const noexcept { return state_ == State::closed; }
  [[nodiscard]] bool queues_are_empty() const noexcept { return queue_.empty() && wall_queue_.empty(); }
  [[nodiscard]] bool driven_by_this_thread() const noexcept { return driver_ == wake::this_thread_id(); }
  void refuse_reentry() const;
  void read_turn_time() noexcept;
  std::size_t run_due(Guard& guard, std::size_t limit, const std::atomic<bool>* stop);
  void follow_wall_step() noexcept;
  void wait_as(Watcher& watcher, queue::List<Watcher>& list, Guard& guard) noexcept;
  static void wake_all(queue::List<Watcher>& list) noexcept;
  void abandon_turn() noexcept;

  const bool shared_;
  State state_ = State::ready;
  wake::Lock lock_;
  wake::ThreadId driver_ = 0;
  Stats stats_;
  queue::Heap wall_queue_;
  queue::List<Watcher> stoppers_;  // waiting for running_

 private:
  class Firing;

  [[nodiscard]] Nanos read_clock() const noexcept final { return timeline_->now(); }
  void attach_guarded() noexcept final;
  void detach_guarded(Entry& entry) noexcept final { detach(entry, Line::steady); }
  bool start_guarded(Entry& entry, Nanos delay) final;
  bool start_guarded(Entry& entry, Nanos delay, Nanos slack) final;
  bool start_at_guarded(Entry& entry, Nanos deadline) final;
  bool stop_guarded(Entry& entry) noexcept final;

  // False once closed. Throws if the driver cannot be started.
  bool accepts_work() {
    if (state_ == State::ready) [[likely]]
      return true;
    if (!closed()) start_driver();
    return !closed();
  }

  using Core::cancel;
  bool cancel(Entry& entry, Line line) noexcept;
  [[nodiscard]] bool runs_elsewhere(const Entry& entry) const noexcept {
    return running_ == &entry && !driven_by_this_thread();
  }

  [[nodiscard]] Entry* next_due(queue::Sequence mark, queue::Sequence wall_mark) noexcept;
  Tick dequeue(Entry& entry) noexcept;

  // A running entry's callback, which would know, has been moved out.
  [[nodiscard]] Role role_of(const Entry& entry) const noexcept {
    return &entry == running_ ? running_role_ : entry.callback.role();
  }

  [[nodiscard]] Entry* remove_any() noexcept;
  void dispose(OwnedEntry& entry, Guard& guard) noexcept;
  void forget_parents_entries() noexcept;

  const std::shared_ptr<Timeline> timeline_;
  Nanos wall_turn_time_ = long_ago;       // read only for turns that have wall timers
  Callback* running_callback_ = nullptr;  // on the driver's stack
  std::atomic<bool> moving_{false};       // that callback is being moved, unlocked; for a forked child alone
  Role running_role_ = Role::timer;
  OwnedPool pool_;
};

}  // namespace horolog::detail
