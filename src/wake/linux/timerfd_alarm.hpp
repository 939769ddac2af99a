// A wall alarm made of a timerfd. The kernel moves it with the clock and reports each step, so nothing polls.
#pragma once

#include "os/posix/descriptor.hpp"
#include "wake/backend.hpp"

namespace horolog::wake {

class TimerfdAlarm final : public WallAlarm {
 public:
  void open();
  void close() noexcept { descriptor_.reset(); }

  // Readable while it rings.
  [[nodiscard]] int fd() const noexcept { return descriptor_.get(); }

  void ring_by(Nanos wall_time) override;
  void switch_off() override;
  [[nodiscard]] bool ringing() const noexcept override;
  [[nodiscard]] bool reports_steps() const noexcept override { return reports_steps_; }
  [[nodiscard]] bool acknowledge() override;

 private:
  enum class State { off, armed, spent };

  os::Descriptor descriptor_;
  State state_ = State::off;
  Nanos armed_ = never;
  bool reports_steps_ = true;
  bool stepped_ = false;  // and acknowledge() has yet to say so
};

}  // namespace horolog::wake
