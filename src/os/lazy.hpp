// An object that is made at its first use and never destroyed.
#pragma once

#include <atomic>
#include <memory>

namespace horolog::os {

// A static local variable would do the same, but under a lock that a forked child can inherit taken.
// Here threads that come together each make one, and all but the first are thrown away.
template <class T>
class Lazy {
 public:
  // `make` returns a std::unique_ptr<T>.
  template <class Make>
  T& get(Make make) {
    T* existing = if_made();
    if (existing != nullptr) [[likely]]
      return *existing;
    std::unique_ptr<T> made = make();
    return object_.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
  }

  [[nodiscard]] T* if_made() const noexcept { return object_.load(std::memory_order_acquire); }

 private:
  std::atomic<T*> object_{nullptr};
};

}  // namespace horolog::os
