// The Link to Asio. The parameter `Asio` is a flavour: a struct that holds the names which differ between
// standalone Asio and Boost.Asio. The headers in <horolog/adapters/asio/> define one each.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include <horolog/adapters/detail/asio_shutdown.hpp>
#include <horolog/adapters/detail/link.hpp>
#include <horolog/detail/service.hpp>
#include <horolog/timer.hpp>

namespace horolog::detail {

// Each flavour declares flavour_of(FindFlavour, host) for its own hosts, with itself as the return type. This
// tag makes argument-dependent lookup find those declarations, although they come later.
struct FindFlavour {};

// Asio keeps running while any wait is outstanding, so this waits, on the descriptor or a timer, only while
// the Loop has work. A post to the Loop cannot rely on that wait, and is therefore announced through
// asio::post.
template <class Asio>
class AsioLink final : public Link, AsioShutdownListener {
 public:
  using Executor = typename Asio::Executor;

  explicit AsioLink(const Executor& executor) : executor_(executor) {}

 private:
  void watch([[maybe_unused]] int descriptor) override {
#ifdef HOROLOG_LINUX
    readable_.emplace(*executor_, descriptor);
#endif
    watch_for_shutdown();
  }

  void make_timer() override {
    timer_.emplace(*executor_);
    watch_for_shutdown();
  }

  void watch_for_shutdown() { shutdown_ = &AsioShutdown<Asio>::add(Asio::context_of(*executor_), *this); }
  void on_shutdown() noexcept override { disconnect(); }

  // The child has forgotten the reminder, and a turn sets that again.
  void on_notify_fork() noexcept override {
    reminder_requested_.store(false);
    if (reminder_) request_turn(turn_requested_);
  }

  void unwatch() noexcept override {
    reminder_.reset();
    if (shutdown_ != nullptr) shutdown_->remove(*this);
#ifdef HOROLOG_LINUX
    if (readable_) readable_->release();  // or else Asio would close the Loop's descriptor
    readable_.reset();
#endif
    timer_.reset();
    executor_.reset();
  }

  // A cancelled wait is not replaced until its handler has run. So starting and stopping a lone timer over
  // and over costs one system call for each iteration of Asio's loop, not one for each start.
  void update() noexcept override {  // NOLINT(bugprone-exception-escape): cancel() throws only if closed
    const bool is_too_late = timer_ && next_poll() < timer_->expiry();
    if (any_pending() && wait_ == Wait::none) {
      wait_ = Wait::outstanding;
      begin_wait([link = share()](const auto& error) { link->on_wait_over(error); });
    } else if ((!any_pending() || is_too_late) && wait_ == Wait::outstanding) {
      wait_ = Wait::cancelled;
      cancel_wait();
    }
  }

  void begin_wait(auto handler) {
#ifdef HOROLOG_LINUX
    if (readable_) return readable_->async_wait(Asio::Descriptor::wait_read, std::move(handler));
#endif
    timer_->expires_at(next_poll());
    timer_->async_wait(std::move(handler));
  }

  void cancel_wait() {
#ifdef HOROLOG_LINUX
    if (readable_) return readable_->cancel();
#endif
    timer_->cancel();
  }

  // After a failed wait the turn still runs, and starts a new wait. So a program that catches the error and
  // calls run() again loses no timer, whether or not the fault has passed.
  void on_wait_over(const auto& error) {
    wait_ = Wait::none;
    if (!connected() || error == Asio::cancelled) return refresh();
    poll();
    if (error) throw_host_error(error.value(), "async_wait");
  }

  void on_posted() noexcept override { request_turn(turn_requested_); }

  void request_turn(std::atomic<bool>& is_requested) noexcept {
    if (is_requested.exchange(true)) return;
    Asio::post(*executor_, [link = share(), &is_requested] {
      is_requested.store(false);
      link->poll();
    });
  }

  // Any wait of Asio's would keep it running. So for unreferenced timers, another thread posts when it is
  // time.
  // NOLINTNEXTLINE(bugprone-exception-escape): as in update()
  void on_poll_needed_in(Duration span) noexcept override {
    if (!reminder_) reminder_.emplace(service_timers(), [this] { request_turn(reminder_requested_); });
    reminder_->start(span);
  }

  std::shared_ptr<AsioLink> share() { return std::static_pointer_cast<AsioLink>(shared_from_this()); }

  enum class Wait { none, outstanding, cancelled };

  // Disconnecting empties the optionals here, because the Link may outlive the context and they must not.
  std::optional<Executor> executor_;
#ifdef HOROLOG_LINUX
  std::optional<typename Asio::Descriptor> readable_;
#endif
  std::optional<typename Asio::Timer> timer_;  // in place of the descriptor
  AsioShutdown<Asio>* shutdown_ = nullptr;
  Wait wait_ = Wait::none;
  // Each is cleared before its turn, so that a post during the turn asks for another. Posters hold the Loop's
  // lock, so one that finds their flag set knows that Asio has the handler, and counts it as work. The
  // reminder holds no lock, and so has a flag of its own.
  std::atomic<bool> turn_requested_{false};
  std::atomic<bool> reminder_requested_{false};
  std::optional<Timer> reminder_;
};

}  // namespace horolog::detail
