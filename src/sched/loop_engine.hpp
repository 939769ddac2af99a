// The Loop's driver. Its state belongs to one thread at a time; lock_ guards only what other threads reach:
// the inbox, and the waiter's existence.
#pragma once

#include <atomic>
#include <memory>

#include <horolog/loop.hpp>

#include "sched/kernel_engine.hpp"

namespace horolog::detail {

class LoopEngine final : public KernelEngine {
 public:
  enum class Until { idle, stopped, something_ran };

  LoopEngine(std::shared_ptr<Timeline> timeline, std::unique_ptr<wake::Waker> waker,
             const LoopOptions& options, wake::CounterRate rate);

  // Returns how many callbacks ran in the last turn.
  std::size_t run(Until until, Nanos end);
  std::size_t poll(std::size_t limit);
  void request_stop() noexcept;

  [[nodiscard]] int fd();
  [[nodiscard]] int timeout_ms() noexcept;
  void set_host(LoopHost& host);
  LoopHost* exchange_host(LoopHost* host) noexcept;

  [[nodiscard]] std::size_t pending() noexcept override;
  void expedite(Mail& mail) noexcept override;
  void withdraw(Mail& mail) noexcept override;
  void refuse_new_work() noexcept override;

 private:
  class Run;

  ~LoopEngine() override;

  bool claim() noexcept override;
  void unclaim() noexcept override;
  void submit(std::unique_ptr<PostedEntry>& entry) override;
  void on_earlier_deadline(Nanos deadline) noexcept override;
  void on_drained() noexcept override;
  void after_fork_in_child() noexcept override;

  std::size_t turn(Guard& guard, std::size_t limit, const std::atomic<bool>* stop);
  [[nodiscard]] Nanos next_turn();
  [[nodiscard]] bool has_work() const noexcept { return !queues_are_empty() || has_mail_.load(); }
  [[nodiscard]] bool take_stop() noexcept {
    return stop_requested_.load() && stop_requested_.exchange(false);
  }
  void interrupt_unless_driving() noexcept;
  void deliver(Mail& mail) noexcept;
  void collect_mail() noexcept;
  void signal_fd_by(Nanos deadline) noexcept;
  void leave_failure_to_poll() noexcept;
  void hand_back_to_host() noexcept;
  void tell_host() noexcept;

  std::atomic<wake::ThreadId> user_{0};  // the thread that is inside a call, for the check against two
  std::atomic<bool> stop_requested_{false};
  std::atomic<bool> has_mail_{false};  // written under lock_; spares a turn the lock when there is none
  queue::List<Mail> inbox_;            // guarded by lock_
  std::size_t posts_in_inbox_ = 0;     // guarded by lock_

  wake::Pollable* pollable_ = nullptr;  // once fd() has been asked for
  Nanos fd_deadline_ = never;           // by when that is sure to become readable
  bool fd_failed_ = false;              // it could not be armed, which the next poll() reports
  LoopHost* host_ = nullptr;            // written under lock_, for post()
  bool host_sees_work_ = false;
};

}  // namespace horolog::detail
