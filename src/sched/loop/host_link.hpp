// How a Loop lives inside someone else's loop, which is its host. Between two polls this keeps fd() armed for
// the first deadline, and tells the host whether the Loop has work. Threads: the Loop's, except for
// on_posted().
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
  void set_host(LoopHost& host);

  [[nodiscard]] bool has_fd() const noexcept { return pollable_ != nullptr; }
  LoopHost* exchange_host(LoopHost* host) noexcept;

  // From any thread, with the engine's mutex held.
  void on_posted() const noexcept {
    if (host_ != nullptr) host_->on_posted();
  }

  // Makes fd() quiet before a poll. Returns the time for which it had been armed.
  Nanos begin_poll();

  // After each run or poll, the host takes the waiting over again.
  void hand_back() noexcept;

  void wake_by(Nanos deadline) noexcept;
  void tell_host() noexcept;

 private:
  void arm(std::optional<Nanos> deadline) noexcept;  // with none, for whatever comes first

  Engine& engine_;
  wake::Sleeper& sleeper_;
  Inbox& inbox_;
  wake::Pollable* pollable_ = nullptr;  // once fd() has been asked for
  Nanos fd_deadline_ = never;           // by when that is sure to become readable
  bool fd_failed_ = false;              // it could not be armed, which the next poll() reports
  LoopHost* host_ = nullptr;            // written under the engine's mutex, for on_posted()
  bool host_sees_work_ = false;
};

}  // namespace horolog::detail
