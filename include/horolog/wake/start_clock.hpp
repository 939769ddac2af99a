// The time from which start(d) measures: the kernel's clock, or in a burst of starts a cheaper upper bound.
// Timing:  never behind the kernel's clock, never decreasing, and less than a microsecond ahead.
// Threads: one at a time, except for settle().
//
// A clock read is most of a start, and makes the processor finish every cache miss first. Reading the cycle
// counter does neither. So once starts come microseconds apart, the time is estimated as
//     anchor time + (counter - anchor counter) * rate,
// which cannot be behind the kernel's clock, and so cannot make a timer early:
//  1. The anchor counter is read before the anchor time, so the kernel was at most at the anchor time then.
//  2. The kernel derives its clock from this same counter, which it has found to be steady and equal on all
//     cores. Where it uses another source, the rate is zero and nothing is estimated.
//  3. The rate is a measured upper bound on the counter's period, plus a quarter. Time adjustment can speed
//     the clock by 10% (tick length), 12.5% (phase lock) and 0.1% (frequency and adjtime) at the most.
//  4. An anchor serves for 4 us. A counter outside that window, in either direction, as after an idle
//     spell, a suspend or a jump, is not used: the kernel is asked again.
// Whether a timer is due is decided by the kernel's clock alone.
#pragma once

#include <atomic>
#include <cstdint>

#include <horolog/time/nanos.hpp>

namespace horolog::wake {

// Nanoseconds per count, times 2^32.
using CounterRate = std::uint64_t;

// The rate of point 3 for the monotonic clock, or zero. The first call takes some 50 us.
[[nodiscard]] CounterRate monotonic_counter_rate() noexcept;

[[nodiscard]] inline std::uint64_t read_counter() noexcept {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

inline void finish_earlier_work() noexcept {
#ifdef __x86_64__
  __builtin_ia32_lfence();
#endif
}

class StartClock {
 public:
  static constexpr Nanos window = 4000;
  static constexpr Nanos greatest_lead = 1000;

  explicit StartClock(CounterRate rate) noexcept
      : rate_(rate), counts_in_window_(rate == 0 ? 0 : (std::uint64_t{window} << 32) / rate) {}

  template <class ReadClock, class ReadCounter>
  [[gnu::always_inline]] Nanos read(ReadClock clock, ReadCounter counter) noexcept {
    if (usable_counts_ != 0) {
      const std::uint64_t counts = counter() - anchor_counter_;
      if (counts < usable_counts_) [[likely]]
        return raise_to(anchor_time_ + static_cast<Nanos>(counts * rate_ >> 32));
    }
    return read_exactly(clock, counter);
  }

  // The kernel's clock, once it has caught up with every estimate. So whoever asks for the time sees no
  // start that seems to lie in the future, and a timer started with no delay is due in the next turn.
  template <class ReadClock>
  [[nodiscard]] Nanos settle(ReadClock clock) const noexcept {
    if (!settled_.load(std::memory_order_relaxed)) settled_.store(true, std::memory_order_relaxed);
    const Nanos latest = latest_.load(std::memory_order_relaxed);
    Nanos now = clock();
    // Bounded, in case a preloaded library has frozen the clock.
    for (Nanos reads = 0; now < latest && reads < greatest_lead; ++reads) now = clock();
    return now;
  }

  // The next few reads will be exact.
  void end_burst() noexcept { usable_counts_ = streak_ = 0; }

 private:
  // Fewer starts than this in quick succession would gain nothing from an estimate.
  static constexpr unsigned burst = 8;

  // The processor may read the counter a few instructions ahead of its place in the program.
  static constexpr Nanos reordering_margin = 50;

  template <class ReadClock, class ReadCounter>
  [[gnu::noinline]] Nanos read_exactly(ReadClock clock, ReadCounter counter) noexcept {
    if (rate_ == 0) return clock();
    const bool anchoring = streak_ == burst;
    if (anchoring) {
      finish_earlier_work();  // or its cache misses would fall between the two readings
      anchor_counter_ = counter();
    }
    const Nanos now = clock();
    // Where starts alternate with turns or with now(), waiting for estimates would cost more than they save.
    if (now - anchor_time_ > 2 * window || settled_.load(std::memory_order_relaxed)) {
      settled_.store(false, std::memory_order_relaxed);
      end_burst();
    } else if (anchoring) {
      // Time between the two readings would be counted twice, so an anchor that took long is not used.
      usable_counts_ = counter() - anchor_counter_ <= counts_in_window_ / 32 ? counts_in_window_ : 0;
    } else {
      ++streak_;
    }
    anchor_time_ = now + reordering_margin;
    return raise_to(now);
  }

  Nanos raise_to(Nanos time) noexcept {
    const Nanos latest = later_of(latest_.load(std::memory_order_relaxed), time);
    latest_.store(latest, std::memory_order_relaxed);
    return latest;
  }

  std::uint64_t usable_counts_ = 0;  // zero outside a burst
  std::uint64_t anchor_counter_ = 0;
  Nanos anchor_time_ = 0;
  CounterRate rate_;
  std::atomic<Nanos> latest_{long_ago};  // atomic for settle() alone; it publishes nothing else
  std::uint64_t counts_in_window_;
  unsigned streak_ = 0;
  mutable std::atomic<bool> settled_{false};  // since the last exact reading; only a hint
};

}  // namespace horolog::wake
