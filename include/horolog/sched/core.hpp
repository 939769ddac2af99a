// The part of a scheduler that timers reach inline: its queue, and what a start or a stop needs beside it.
// On a Loop that is the whole path, with no lock and no call. Everything else is in Engine (src/sched), which
// derives from this. Not for users.
// Lifetime: a scheduler and its timers share ownership of a core, so they can be destroyed in any order.
#pragma once

#include <cstddef>

#include <horolog/queue/wheel.hpp>
#include <horolog/sched/callback.hpp>
#include <horolog/sched/territory.hpp>
#include <horolog/time/nanos.hpp>
#include <horolog/wake/start_clock.hpp>

namespace horolog::detail {

class Core;

// What a core queues: 64 bytes, and all that a Timer is.
struct Entry : queue::Node {
  Entry() noexcept = default;

  template <Role role, class F>
  Entry(std::integral_constant<Role, role> tag, Core* home, F&& function)
      : core(home), callback(tag, std::forward<F>(function)) {}

  Core* core = nullptr;
  Callback callback;  // empty while it runs: it is moved out, so that it can destroy its own entry
};

struct PeriodicEntry : Entry {
  using Entry::Entry;

  Cadence cadence;  // guarded as the queue is
};

class Core {
 public:
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // The core of an attached entry. Reading it from the entry is often a cache miss. Where its address does
  // not tell, a bet on the thread's previous core lets the processor go ahead while it checks.
  [[gnu::always_inline]] static Core& of(const Entry& entry) noexcept {
    if (Core* const owner = Territory::owner_of(&entry)) [[likely]]
      return *owner;
    Core* bet = latest_;
    asm("" : "+r"(bet));  // or the compiler, seeing that the two are equal, would use the slow one
    if (entry.core != latest_) [[unlikely]]
      return *(latest_ = entry.core);
    return *bet;
  }

  // Takes a share in this core. An entry that will be passed to of() must use the first form.
  void attach(const Entry& entry) noexcept {
    territory_.claim(&entry);
    attach();
  }

  void attach() noexcept {
    if (!direct_) return attach_guarded();
    const DebugClaim claim(*this);
    ++owners_;
    queue_.expect_new_node();
  }

  // Stops the entry, waits for its callback, and gives up its share in this core.
  void detach(Entry& entry) noexcept {
    if (direct_) {
      const DebugClaim claim(*this);
      if (running_ != &entry) {
        --owners_;  // not the last: the Loop has a share for as long as it is direct
        cancel(entry);
        return;
      }
    }
    detach_guarded(entry);
  }

  [[gnu::always_inline]] bool start(Entry& entry, Nanos delay) {
    if (!direct_) return start_guarded(entry, delay);
    const DebugClaim claim(*this);
    return arm(entry, deadline_after(start_time(), delay));
  }

  [[gnu::always_inline]] bool start(Entry& entry, Nanos delay, Nanos slack) {
    if (!direct_) return start_guarded(entry, delay, slack);
    const DebugClaim claim(*this);
    return arm(entry, coalesce(deadline_after(start_time(), delay), slack));
  }

  [[gnu::always_inline]] bool start_at(Entry& entry, Nanos deadline) {
    if (deadline <= plain_after_) return start_at_guarded(entry, deadline);
    const DebugClaim claim(*this);
    return queue_.schedule(entry, deadline);
  }

  bool stop(Entry& entry) noexcept {
    if (!direct_) return stop_guarded(entry);
    const DebugClaim claim(*this);
    return cancel(entry);
  }

  [[nodiscard]] Nanos turn_time() const noexcept { return turn_time_; }

 protected:
  Core(bool direct, Nanos now, wake::CounterRate rate) noexcept
      : direct_(direct),
        plain_after_(direct ? now : never),
        turn_time_(now),
        start_clock_(rate),
        queue_(now) {}
  virtual ~Core() = default;

  // Marks a Loop as in use by this thread, and aborts if another has it. Returns false if this one had it.
  virtual bool claim() noexcept = 0;
  virtual void unclaim() noexcept = 0;

  class Claim {
   public:
    explicit Claim(Core& core) noexcept : core_(core.claim() ? &core : nullptr) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() {
      if (core_ != nullptr) core_->unclaim();
    }

   private:
    Core* core_;
  };

#ifdef NDEBUG
  struct DebugClaim {
    explicit DebugClaim(Core& /*core*/) noexcept {}
  };
#else
  using DebugClaim = Claim;
#endif

  [[gnu::always_inline]] Nanos start_time() noexcept {
    return start_clock_.read([this] { return read_clock(); }, [] { return wake::read_counter(); });
  }

  [[gnu::always_inline]] bool arm(Entry& entry, Nanos deadline) noexcept {
    if (deadline <= wake_time_) [[unlikely]]
      return arm_and_tell_driver(entry, deadline);
    return queue_.schedule(entry, deadline);
  }

  bool cancel(Entry& entry) noexcept {
    if (!queue_.remove(entry)) return false;
    if (reports_drained_ && queue_.empty()) [[unlikely]]
      on_drained();
    return true;
  }

  [[nodiscard]] virtual Nanos read_clock() const noexcept = 0;

  // For the driver: a deadline at or before wake_time_ was queued; a stop emptied a queue.
  virtual void on_earlier_deadline(Nanos deadline) noexcept = 0;
  virtual void on_drained() noexcept = 0;

  virtual void attach_guarded() noexcept = 0;
  virtual void detach_guarded(Entry& entry) noexcept = 0;
  virtual bool start_guarded(Entry& entry, Nanos delay) = 0;
  virtual bool start_guarded(Entry& entry, Nanos delay, Nanos slack) = 0;
  virtual bool start_at_guarded(Entry& entry, Nanos deadline) = 0;
  virtual bool stop_guarded(Entry& entry) noexcept = 0;

  [[nodiscard]] Nanos wake_time() const noexcept { return wake_time_; }
  void set_turn_time(Nanos time) noexcept { set_times(time, wake_time_); }
  void set_wake_time(Nanos time) noexcept { set_times(turn_time_, time); }

  void stop_being_direct() noexcept {
    if (!direct_) return;
    direct_ = false;
    plain_after_ = never;
  }

 private:
  void set_times(Nanos turn_time, Nanos wake_time) noexcept {
    turn_time_ = turn_time;
    wake_time_ = wake_time;
    if (direct_) plain_after_ = later_of(turn_time, wake_time);
  }

  [[gnu::noinline]] bool arm_and_tell_driver(Entry& entry, Nanos deadline) noexcept {
    const bool was_pending = queue_.schedule(entry, deadline);
    on_earlier_deadline(deadline);
    return was_pending;
  }

  static inline constinit thread_local Core* latest_ = nullptr;  // only a guess, and may dangle

  // On the drivers other than Loop these two are never written.
  bool direct_;        // a Loop that still exists
  Nanos plain_after_;  // a later deadline needs nothing but queueing: one comparison instead of three

  Territory territory_{this};

  // The rest is guarded by the engine's lock or, on a Loop, belongs to the thread that is using it.
  Nanos turn_time_;
  Nanos wake_time_ = long_ago;  // when a sleeping driver will next look; long_ago if it needs no telling

 protected:
  bool reports_drained_ = false;
  std::size_t owners_ = 1;
  Entry* running_ = nullptr;  // null also once that entry has been destroyed by its own callback
  wake::StartClock start_clock_;
  queue::Wheel queue_;
};

}  // namespace horolog::detail
