// Turns a Sim's seed into the streams of <horolog/detail/random.hpp>, for as long as that Sim lives.
// Threads: safe from any.
#pragma once

#include <atomic>
#include <cstdint>

namespace horolog::detail {

class Seeds {
 public:
  // It seeds the calling thread's stream.
  explicit Seeds(std::uint64_t seed) noexcept;
  Seeds(const Seeds&) = delete;
  Seeds& operator=(const Seeds&) = delete;
  ~Seeds();

  // Seeds the calling thread's stream, unless this Sim was the last to do so.
  void adopt_this_thread() noexcept;

  // A seed that it has not given before.
  [[nodiscard]] std::uint64_t take() noexcept;

  // For a Thread, whose seed is taken when it is made, since it may begin to run at any moment.
  static void seed_this_thread(std::uint64_t seed) noexcept;

 private:
  std::atomic<std::uint64_t> next_;
};

}  // namespace horolog::detail
