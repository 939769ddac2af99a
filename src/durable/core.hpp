// What the parts of one Jobs share.
#pragma once

#include <memory>
#include <mutex>

#include <horolog/durable/options.hpp>
#include <horolog/runtime.hpp>

#include "durable/backend.hpp"
#include "durable/registry.hpp"

namespace horolog::durable::detail {

class Worker;

struct Core {
  Core(Scheduler& scheduler, std::shared_ptr<Backend> store, JobsOptions given);

  const JobsOptions options;
  const std::shared_ptr<Backend> backend;

  // In real time the caller's scheduler may be a Loop, or be held up by a callback, and a lease must end on
  // time even so. A Runtime of our own has the same wall clock, and starts no thread until it is used.
  const std::unique_ptr<Runtime> own_clock;
  Scheduler& clock;  // that, or the caller's Sim

  Registry registry;

  std::mutex mutex;
  std::shared_ptr<Worker> worker;  // guarded by mutex; null unless it is started
};

// Marks the threads and callbacks from which a Jobs cannot be drained, since it would wait for them.
class Inside {
 public:
  explicit Inside(const Core& core) noexcept : outer_(std::exchange(current(), &core)) {}
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { current() = outer_; }

  [[nodiscard]] static bool of(const Core& core) noexcept { return current() == &core; }

 private:
  static const Core*& current() noexcept {
    static constinit thread_local const Core* core = nullptr;
    return core;
  }

  const Core* const outer_;
};

}  // namespace horolog::durable::detail
