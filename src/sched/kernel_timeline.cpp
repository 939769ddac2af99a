#include <string_view>

#include "sched/kernel.hpp"

#include "os/clock.hpp"
#include "os/lazy.hpp"
#include "os/parking.hpp"
#include "sched/before_timed_park.hpp"
#include "wake/backend.hpp"

namespace horolog {
namespace detail {
namespace {

class KernelTimeline final : public Timeline {
 public:
  KernelTimeline(ClockId clock, Nanos coalesce) noexcept : Timeline(clock, coalesce) {}

  [[nodiscard]] Nanos now() const noexcept override { return os::read_clock(*kernel_clock()); }
  [[nodiscard]] Nanos wall_now() const noexcept override { return os::read_wall_clock(); }

  void park(wake::Parker& parker, Nanos deadline, Nanos spin) override {
    if (deadline == never) return parker.park();
    // A sleep waits for real time alone, so nothing on a Sim needs to run for it to end.
    if (const BeforeTimedPark before = before_timed_park_of_this_thread();
        before != nullptr && parker.purpose() != std::string_view("a sleep")) {
      before(parker, *this, deadline);
    }
    const Nanos spin_from = saturating_sub(deadline, later_of(spin, 0));
    if (spin > 0 && time_until(spin_from, now()) > long_sleep) sleep(parker, spin_from - nap);
    sleep(parker, spin_from);
    while (!parker.unparked() && now() < deadline) os::relax_cpu();
  }

 private:
  // Waking from a long sleep finds the core cold, and can take longer than the spin is meant to cover. So
  // such a sleep ends with a nap, from which the thread wakes about twice as fast.
  static constexpr Nanos long_sleep = 2'000'000;
  static constexpr Nanos nap = 300'000;

  void sleep(wake::Parker& parker, Nanos deadline) const {
    if (kernel_clock() == ClockId::monotonic) return parker.park_until(deadline);
    wake::park_on_clock(parker, *kernel_clock(), deadline);
  }
};

constinit os::Lazy<std::shared_ptr<Timeline>> the_default_timeline;

}  // namespace

BeforeTimedPark& before_timed_park_of_this_thread() noexcept {
  static constinit thread_local BeforeTimedPark before = nullptr;
  return before;
}

// Whoever asks for a spin wants every deadline met. And a millisecond of CPU time may never pass, so a wall
// timer must not wait for one.
std::shared_ptr<Timeline> make_kernel_timeline(ClockId clock, Duration coalesce, Duration spin) {
  const bool shares = spin.nanos() <= 0 && clock != ClockId::process_cpu;
  return std::make_shared<KernelTimeline>(clock, shares ? coalesce.nanos() : 0);
}

}  // namespace detail

Timeline& default_timeline() {
  return *detail::the_default_timeline.get([] {
    return std::make_unique<std::shared_ptr<Timeline>>(
        std::make_shared<detail::KernelTimeline>(ClockId::monotonic, detail::WakeSharing::default_coalesce));
  });
}

}  // namespace horolog
