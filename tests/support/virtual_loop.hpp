// A Loop's own logic in virtual time: its backend moves the clock instead of sleeping. Unlike a Sim it shares
// wake-ups, as a real Loop does. It reaches into the library, so a test that uses it must be INTERNAL.
#pragma once

#include <memory>
#include <stdexcept>

#include <horolog/loop.hpp>
#include <horolog/sched/timeline.hpp>

#include "sched/loop/loop_driver.hpp"

namespace horolog::test {

class VirtualLoop : public Loop {
  struct Clock;

 public:
  explicit VirtualLoop(Duration uptime = {}, Duration coalesce = LoopOptions().coalesce)
      : VirtualLoop(std::make_shared<Clock>(uptime.nanos(), coalesce.nanos())) {}

  // Any mechanism but automatic, whose head start would go by the real clock.
  explicit VirtualLoop(const std::shared_ptr<Clock>& clock)
      : Loop(std::make_shared<detail::LoopDriver>(clock, std::make_unique<Mover>(*clock),
                                                  LoopOptions{.wake = Wake::futex})),
        clock_(clock.get()) {}

  // For a second Loop on the same clock.
  [[nodiscard]] std::shared_ptr<Clock> clock() const { return {clock_->shared_from_this(), clock_}; }

  void stall(Duration span) { clock_->time += span.nanos(); }

  // How many times a blocking call has slept on this clock.
  [[nodiscard]] std::size_t sleeps() const noexcept { return clock_->sleeps; }

 private:
  struct Clock final : Timeline {
    Clock(Nanos start, Nanos coalesce) : Timeline(std::nullopt, coalesce), time(start) {}
    [[nodiscard]] Nanos now() const noexcept override { return time; }
    [[nodiscard]] Nanos wall_now() const noexcept override { return time; }
    void park(wake::Parker& /*parker*/, Nanos deadline, Nanos /*spin*/) override {
      time = later_of(time, deadline);
      ++sleeps;
    }

    Nanos time;
    std::size_t sleeps = 0;
  };

  struct Mover final : wake::Backend, wake::WallAlarm {
    explicit Mover(Clock& moved) : clock(moved) {}
    void wait_until(Nanos deadline) override {
      deadline = earlier_of(deadline, alarm);
      if (deadline == never) throw std::runtime_error("would wait for ever");
      clock.time = later_of(clock.time, deadline);
    }
    void interrupt() noexcept override {}

    WallAlarm* open_wall_alarm() override { return this; }
    void ring_by(Nanos wall_time) override { alarm = earlier_of(alarm, wall_time); }
    void switch_off() override { alarm = never; }
    [[nodiscard]] bool ringing() const noexcept override { return alarm <= clock.time; }
    [[nodiscard]] bool reports_steps() const noexcept override { return true; }
    bool acknowledge() override {
      if (ringing()) switch_off();
      return false;
    }

    Clock& clock;
    Nanos alarm = never;
  };

  Clock* clock_;
};

}  // namespace horolog::test
