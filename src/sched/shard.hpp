// One shard of a Runtime: an engine with a thread of its own. All its state is guarded by lock_.
#pragma once

#include <memory>
#include <optional>

#include <horolog/runtime.hpp>

#include "sched/kernel_engine.hpp"

namespace horolog::detail {

// The number that picks the calling thread's shard in every Runtime, modulo the count. Threads take
// consecutive ones, and a shard's own thread has its index.
[[nodiscard]] std::size_t shard_preference() noexcept;

class Shard final : public KernelEngine {
 public:
  Shard(std::size_t index, std::shared_ptr<Timeline> timeline, std::shared_ptr<const RuntimeOptions> options);

  void refuse_waiting_from_callback();

  // Returns how many callbacks it had run when it was found idle.
  std::uint64_t wait_idle() noexcept;

  void refuse_new_work() noexcept override;
  void stop_driving() noexcept override;

 private:
  ~Shard() override;

  void open_waiter();
  void start_driver() override;
  void open_wall_alarm() override;
  void on_earlier_deadline(Nanos deadline) noexcept override;
  void on_drained() noexcept override;
  void after_fork_in_child() noexcept override;

  [[nodiscard]] bool idle() const noexcept { return queues_are_empty() && driver_ == 0; }
  void serve();
  template <class Step>
  bool attempt(Guard& guard, Step step);
  void sleep(Guard& guard);

  const std::size_t index_;
  const std::shared_ptr<const RuntimeOptions> options_;
  wake::Thread thread_;
  bool thread_has_share_ = false;
  Nanos requested_wake_ = long_ago;  // the deadline of the latest interrupt
  queue::List<Watcher> idle_watchers_;
};

}  // namespace horolog::detail
