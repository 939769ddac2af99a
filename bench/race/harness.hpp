// What the workloads ask of a timer library, and the storage and timing that they share.
#pragma once

#include <atomic>
#include <cstdlib>
#include <cstring>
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

inline constexpr std::size_t operations_per_turn = 1024;

inline std::atomic<std::size_t> fired_count{0};
inline Ns* fired_at = nullptr;  // when set, the time of each firing is written there

// One thread at a time fires timers, so the count needs no read-modify-write.
inline void fired() {
  if (fired_at != nullptr) *fired_at = now();
  fired_count.store(fired_count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

// Keeps the compiler from merging or dropping the memory accesses on either side.
inline void barrier() { asm volatile("" ::: "memory"); }

// Contiguous storage for timers, with its page faults taken in advance.
template <Contender C>
class Pool {
 public:
  using Timer = typename C::Timer;

  Pool(C& contender, std::size_t capacity) : contender_(contender) {
    void* const storage = ::operator new(capacity * sizeof(Timer), cache_line);
    std::memset(storage, 1, capacity * sizeof(Timer));
    asm volatile("" : : "r"(storage) : "memory");
    timers_ = static_cast<Timer*>(storage);
  }

  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {  // NOLINT(bugprone-exception-escape): a failure may as well end the benchmark
    clear();
    ::operator delete(timers_, cache_line);
  }

  Timer& add() { return *new (timers_ + size_++) Timer(contender_); }
  Timer& operator[](std::size_t index) { return timers_[index]; }

  void clear() {
    for (std::size_t index = 0; index < size_; ++index) contender_.stop(timers_[index]);
    if constexpr (requires { contender_.close(*timers_); }) {  // for handles that close asynchronously
      for (std::size_t index = 0; index < size_; ++index) contender_.close(timers_[index]);
    }
    if constexpr (LoopContender<C>) {
      contender_.turn([] {});
    } else {
      contender_.flush();
    }
    while (size_ > 0) timers_[--size_].~Timer();
  }

 private:
  static constexpr std::align_val_t cache_line{64};

  C& contender_;
  Timer* timers_;
  std::size_t size_ = 0;
};

// A loop gets a turn after each batch, so that work which it defers is counted.
template <Contender C, class Operation>
void repeat(C& contender, std::size_t count, Operation operation) {
  if constexpr (LoopContender<C>) {
    for (std::size_t done = 0; done < count; done += operations_per_turn) {
      contender.turn([&] {
        for (std::size_t left = std::min(count - done, operations_per_turn); left > 0; --left) operation();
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
