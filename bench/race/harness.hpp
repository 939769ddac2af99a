// What the workloads ask of a timer library, and the storage and timing that they share.
#pragma once

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "measure.hpp"

namespace bench {

// A contender owns one queue of timers. Each of its timers calls bench::fired() when it expires.
template <class C>
concept Contender = requires(C& contender, typename C::Timer& timer, Ns delay) {
  new typename C::Timer(contender);  // idle, built in place, and never moved
  contender.start(timer, delay);     // it is idle
  contender.restart(timer, delay);   // it is pending, or has fired
  contender.stop(timer);             // it may be idle
};

// The caller drives it.
template <class C>
concept LoopContender = Contender<C> && requires(C& contender, void (*work)()) {
  contender.turn(work);  // runs the work as loop code, and one iteration that does not block
  contender.wait();      // one blocking iteration
};

// It has its own thread, and distinct timers may be used from any threads.
template <class C>
concept ServiceContender = Contender<C> && requires(C& contender) {
  contender.flush();  // returns once that thread has caught up with all earlier calls
};

inline constexpr int repetitions = 3;
inline constexpr std::size_t operations_per_turn = 1024;
inline constexpr std::size_t requests_in_flight = 64;
inline constexpr Ns idle_timeout = 30s;
inline constexpr Ns request_timeout = 5s;
inline constexpr Ns margin = 10s;  // keeps background timers from firing during the slower workloads

inline Ns some_delay(Random& random) { return 1s + random.below(59s); }

inline std::atomic<std::size_t> fired_count{0};
inline Ns* fired_at = nullptr;  // when set, the time of each firing is written there

// One thread at a time fires timers, so the count needs no read-modify-write.
inline void fired() {
  if (fired_at != nullptr) *fired_at = now();
  fired_count.store(fired_count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

// Whether a timer's handle closes asynchronously, so that it cannot simply be destroyed.
template <class C>
concept ClosesLater = requires(C& contender, typename C::Timer& timer) { contender.close(timer); };

// The object that a timer belongs to. A program that uses a timer is also using that object, so every use of
// the timer reads and writes the holder too.
template <Contender C>
struct Holder {
  explicit Holder(C& contender) : timer(contender) {}

  typename C::Timer& use() {
    ++uses;
    return timer;
  }

  std::uint64_t uses = 0;
  typename C::Timer timer;
};

// A timer alone, for measuring its memory.
template <Contender C>
struct Bare {
  explicit Bare(C& contender) : timer(contender) {}
  typename C::Timer& use() { return timer; }

  typename C::Timer timer;
};

// Contiguous storage for timers, each in a Slot, with its page faults taken in advance.
template <Contender C, class Slot = Holder<C>>
class Pool {
 public:
  using Timer = typename C::Timer;

  Pool(C& contender, std::size_t capacity) : contender_(contender) {
    void* const storage = ::operator new(capacity * sizeof(Slot), cache_line);
    std::memset(storage, 1, capacity * sizeof(Slot));
    asm volatile("" : : "r"(storage) : "memory");
    slots_ = static_cast<Slot*>(storage);
  }

  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {  // NOLINT(bugprone-exception-escape): a failure may as well end the benchmark
    clear();
    ::operator delete(slots_, cache_line);
  }

  Timer& add() { return (new (slots_ + size_++) Slot(contender_))->use(); }
  Timer& operator[](std::size_t index) { return slots_[index].use(); }

  // Stops a timer, and constructs a new one in its place if the library allows that.
  Timer& renew(std::size_t index) {
    contender_.stop(slots_[index].timer);
    if constexpr (!ClosesLater<C>) {
      std::destroy_at(slots_ + index);
      std::construct_at(slots_ + index, contender_);
    }
    return slots_[index].use();
  }

  void clear() {
    for (std::size_t index = 0; index < size_; ++index) contender_.stop(slots_[index].timer);
    if constexpr (ClosesLater<C>) {
      for (std::size_t index = 0; index < size_; ++index) contender_.close(slots_[index].timer);
    }
    if constexpr (LoopContender<C>) {
      contender_.turn([] {});
    } else {
      contender_.flush();
    }
    while (size_ > 0) std::destroy_at(slots_ + --size_);
  }

 private:
  static constexpr std::align_val_t cache_line{64};

  C& contender_;
  Slot* slots_;
  std::size_t size_ = 0;
};

// A loop gets a turn after each batch, so that work which it defers is counted.
template <Contender C, class Operation>
void repeat(C& contender, std::size_t count, Operation operation, std::size_t batch = operations_per_turn) {
  if constexpr (LoopContender<C>) {
    for (std::size_t done = 0; done < count; done += batch) {
      contender.turn([&] {
        for (std::size_t left = std::min(count - done, batch); left > 0; --left) operation();
      });
    }
  } else {
    for (; count > 0; --count) operation();
  }
}

// One sample per repetition.
class Meter {
 public:
  template <class Work>
  void time(std::size_t operations, Work work) {
    const Ns start = now();
    work();
    spent_ += now() - start;
    operations_ += operations;
  }

  void end_repetition() {
    samples_.push_back(nanos_each(spent_, operations_));
    spent_ = {};
    operations_ = 0;
  }

  [[nodiscard]] double median_nanos() const { return median(samples_); }

 private:
  std::vector<double> samples_;
  Ns spent_{};
  std::size_t operations_ = 0;
};

}  // namespace bench
