// A C callback with data that the scheduler must release, or with an id that its caller awaits.
//
// 1. A scheduler that fails to accept a callable destroys it, just as it does after a run, but the data must
//    then stay the caller's. So a destruction on the thread that is handing it over releases nothing itself.
// 2. C keeps the id in the data, which a runtime's thread could free before the id is written. So with
//    `others_wait`, another thread waits for the handover to end before it runs or releases anything.
#pragma once

#include <atomic>
#include <concepts>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <horolog/horolog.h>

namespace horolog::capi {

template <class Callable>
class OwnedCallback {
 public:
  // Calls accept(OwnedCallback). Unless that throws, `data` is released once the OwnedCallback is destroyed.
  template <class Accept>
  static void hand_over(Callable callable, void* data, horolog_callback release, bool others_wait,
                        Accept accept) {
    const auto state = std::make_shared<State>(callable, data, release);
    {
      std::unique_lock lock(state->handover, std::defer_lock);
      if (others_wait) lock.lock();
      accept(OwnedCallback(state));
      state->giver.store({}, std::memory_order_release);
    }
    if (state->came_back) state->release_data();  // a scheduler that is being destroyed has dropped it
  }

  OwnedCallback(OwnedCallback&&) noexcept = default;
  OwnedCallback& operator=(OwnedCallback&&) = delete;

  ~OwnedCallback() {
    if (state_ == nullptr) return;
    if (state_->giver.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
      state_->came_back = true;
    } else {
      state_->wait_for_handover();
      state_->release_data();
    }
  }

  template <class... Arguments>
    requires std::invocable<const Callable&, Arguments...>
  void operator()(Arguments... arguments) const {
    state_->wait_for_handover();
    state_->callable(arguments...);
  }

 private:
  struct State {
    State(Callable its_callable, void* its_data, horolog_callback its_release) noexcept
        : callable(its_callable), data(its_data), release(its_release) {}

    void wait_for_handover() noexcept {
      if (giver.load(std::memory_order_acquire) != std::thread::id()) const std::lock_guard wait(handover);
    }

    void release_data() const noexcept {
      if (release != nullptr) release(data);
    }

    Callable callable;
    void* data;
    horolog_callback release;
    std::mutex handover;  // held by the giver, and taken before any lock of the scheduler
    std::atomic<std::thread::id> giver{std::this_thread::get_id()};  // no thread once it is handed over
    bool came_back = false;                                          // only the giver touches it
  };

  explicit OwnedCallback(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<State> state_;  // null once moved from
};

}  // namespace horolog::capi
