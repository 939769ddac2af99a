// How a Loop lives inside someone else's loop, which is its host. Between two polls this keeps fd(), or the
// host's own timer, armed for the first deadline, and tells the host whether the Loop has work.
// Threads: the Loop's, except for on_posted() and on_interrupted().
#pragma once

#include <horolog/loop.hpp>

#include "sched/loop/inbox.hpp"
#include "wake/sleeper.hpp"

namespace horolog::detail {

class HostLink {
 public:
  HostLink(Engine& engine, wake::Sleeper& sleeper, Inbox& inbox) noexcept
      : engine_(engine), sleeper_(sleeper), inbox_(inbox) {}

  // These two take the engine's Guard themselves.
  [[nodiscard]] int fd();
  void set_host(LoopHost& host, HostWaits waits);

  // Returns the host that there was.
  LoopHost* remove_host() noexcept;

  // From any thread, with the engine's mutex held.
  void on_posted() const noexcept {
    if (host_ != nullptr) host_->on_posted();
  }
  void on_interrupted() const noexcept {
    if (host_has_timer_) host_->on_posted();
  }

  // In a forked child.
  void on_forked() noexcept;

  // Makes fd() quiet before a poll. Returns the time for which it had been armed.
  Nanos begin_poll();

  // After each run or poll, the host takes the waiting over again.
  void hand_back() noexcept;

  void wake_by(Nanos deadline) noexcept;
  void tell_host() noexcept;

 private:
  [[nodiscard]] bool is_in_use() const noexcept { return pollable_ != nullptr || host_has_timer_; }
  LoopHost* exchange_host(LoopHost* host, bool has_timer) noexcept;
  void arm(std::optional<Nanos> deadline) noexcept;  // with none, for whatever comes first

  Engine& engine_;
  wake::Sleeper& sleeper_;
  Inbox& inbox_;
  wake::Pollable* pollable_ = nullptr;  // once fd() has been asked for
  Nanos poll_deadline_ = never;         // by when the host is sure to poll
  bool arming_failed_ = false;          // it could not be armed, which the next poll() reports
  LoopHost* host_ = nullptr;            // written under the engine's mutex, for on_posted()
  bool host_has_timer_ = false;         // likewise
  bool host_sees_work_ = false;
};

}  // namespace horolog::detail
