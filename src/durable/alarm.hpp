// When a worker must next look at its store, and its sleep until then.
// Times in Micros are on the store's clock, and those in Nanos on the steady clock.
// Threads: hint() and ring() may come from any. The rest is for the worker's own thread.
#pragma once

#include <atomic>
#include <optional>

#include <horolog/timer.hpp>
#include <horolog/wall_timer.hpp>

#include "durable/bell.hpp"
#include "durable/core.hpp"

namespace horolog::durable::detail {

class Alarm final : public Watcher {
 public:
  Alarm(const Core& core, Bell& bell);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  void hint(std::string_view kind, Micros wake) noexcept override;

  // A store's own clock is estimated from its last reply, and the estimate is behind rather than ahead.
  [[nodiscard]] Micros store_now() const noexcept;
  void on_reply(const Reply& reply) noexcept;

  // Each look comes between these. `stalled` means that it left something due and got nowhere with it.
  void before_look() noexcept { next_.store(end_of_time); }
  void after_look(const Reply& reply, bool claimed, bool stalled) noexcept;

  [[nodiscard]] bool is_time_to_look() const noexcept;

  // Until the bell rings, the earlier of these times or, if it is wanted, the time to look.
  void sleep(Nanos until, Micros until_in_store, bool wants_to_look);

 private:
  void lower_next(Micros wake) noexcept;

  const Core& core_;
  Bell& bell_;
  std::atomic<Micros> next_{
      -end_of_time};  // hints only ever lower it; the bell orders that before the wake-up
  Nanos look_anyway_at_ = never;
  Nanos second_look_in_ = never;
  Nanos stalled_for_ = 0;
  Micros store_offset_ = 0;
  Timer timer_;
  std::optional<WallTimer> wall_timer_;  // where the store's clock is ours, it follows that clock's steps
};

}  // namespace horolog::durable::detail
