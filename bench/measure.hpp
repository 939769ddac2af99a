// What every benchmark program needs: clocks, memory, statistics and repeatable random numbers.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Ns = std::chrono::nanoseconds;
using namespace std::chrono_literals;

inline Ns read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Ns(time.tv_nsec);
}

inline Ns now() { return read_clock(CLOCK_MONOTONIC); }
inline Ns process_cpu() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }
inline Ns thread_cpu() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

inline double nanos_each(Ns total, std::size_t count) {
  return static_cast<double>(total.count()) / static_cast<double>(count);
}

inline double micros(Ns span) { return static_cast<double>(span.count()) / 1e3; }
inline double millis(Ns span) { return micros(span) / 1e3; }

// From smaps_rollup, which is exact where statm lags.
inline double resident_bytes() {
  std::ifstream file("/proc/self/smaps_rollup");
  double kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == "Rss:" && file >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error("cannot read /proc/self/smaps_rollup");
}

// `share` is from 0 to 1. Requires at least one value.
template <class T>
T percentile(std::vector<T> values, double share) {
  const auto rank =
      std::min(static_cast<std::size_t>(share * static_cast<double>(values.size())), values.size() - 1);
  std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(rank), values.end());
  return values[rank];
}

template <class T>
T median(std::vector<T> values) {
  return percentile(std::move(values), 0.5);
}

// SplitMix64: cheap enough to sit inside a timed loop, and easy to mirror in other languages.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  // Requires a limit of at most 2^32.
  std::size_t below(std::size_t limit) { return (next() >> 32) * limit >> 32; }

  // Whole microseconds.
  Ns below(std::chrono::microseconds limit) {
    return std::chrono::microseconds(below(static_cast<std::size_t>(limit.count())));
  }

 private:
  std::uint64_t state_;
};

}  // namespace bench
