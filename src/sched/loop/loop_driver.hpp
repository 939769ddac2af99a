// The driver of a Loop: it runs turns and sleeps on whichever thread calls run() or poll().
// Threads:  one at a time, except for post(), request_stop() and submit().
// Lifetime: each run shares it with the Loop, because a callback may destroy that.
#pragma once

#include <memory>
#include <optional>

#include <horolog/loop.hpp>

#include "os/fork.hpp"
#include "sched/loop/host_link.hpp"
#include "sched/loop/stop_flag.hpp"

namespace horolog::detail {

class LoopDriver final : public std::enable_shared_from_this<LoopDriver>, Driver, os::ForkWatcher {
 public:
  enum class Until { idle, stopped, something_ran };

  LoopDriver(std::shared_ptr<Timeline> timeline, std::unique_ptr<wake::Backend> backend,
             const LoopOptions& options);
  ~LoopDriver();

  [[nodiscard]] Engine& engine() const noexcept { return *engine_; }
  [[nodiscard]] HostLink& host_link() noexcept { return host_link_; }

  // Both return how many callbacks ran in the last turn.
  std::size_t run(Until until, Nanos end);
  std::size_t poll(std::size_t limit);

  void post(Callback& callback);
  void request_stop() noexcept { stop_.request(sleeper_); }
  [[nodiscard]] std::size_t pending() noexcept;
  [[nodiscard]] bool alive() noexcept;
  [[nodiscard]] int timeout_ms() noexcept;
  [[nodiscard]] bool has_fd() const noexcept { return sleeper_ && sleeper_->has_pollable(); }
  void close() noexcept;

 private:
  class Run;

  void wake_by(Nanos deadline) noexcept override { host_link_.wake_by(deadline); }
  void idle() noexcept override { host_link_.tell_host(); }
  Nanos watch_wall_clock(std::optional<Nanos> wall_time) override {
    return sleeper_->watch_wall_clock(wall_time);
  }
  void submit(InboxItem& item) noexcept override;
  void before_fork() noexcept override;
  void after_fork(bool in_child) noexcept override;

  std::size_t turn(Guard& guard, std::size_t limit, const std::atomic<bool>* stop);
  std::size_t run_posts(std::size_t limit, const std::atomic<bool>* stop);
  [[nodiscard]] Nanos time_to_first_timer() noexcept;

  Engine::Ref engine_;
  std::optional<wake::Sleeper> sleeper_;  // emptied by close(), under the engine's mutex
  Inbox inbox_{*engine_};
  HostLink host_link_{*engine_, *sleeper_, inbox_};
  StopFlag stop_;
  bool posts_go_first_ = false;         // the previous turn ended before it got to them
  std::shared_ptr<LoopDriver> leaked_;  // itself, once a fork has left it unfit to be destroyed
};

}  // namespace horolog::detail
