// Owns a file descriptor.
#pragma once

#include <unistd.h>

#include <utility>

namespace horolog::os {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] bool is_open() const noexcept { return number_ >= 0; }

  void reset(int number = -1) noexcept {
    if (const int old = std::exchange(number_, number); old >= 0) ::close(old);
  }

 private:
  int number_;
};

}  // namespace horolog::os
