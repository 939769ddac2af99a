#include <horolog/runtime.hpp>

#include <algorithm>
#include <span>
#include <thread>

#include "sched/kernel_timeline.hpp"
#include "sched/shard.hpp"
#include "wake/error.hpp"

namespace horolog {
namespace {

using detail::Shard;

std::size_t shard_count_for(const RuntimeOptions& options) {
  if (options.shards > Runtime::max_shards) detail::throw_invalid_argument("a Runtime has at most 64 shards");
  if (options.wake == Wake::itimer) {
    if (options.shards > 1)
      wake::throw_system_error(EBUSY, "a process has one itimer, which serves one shard");
    return 1;
  }
  if (options.shards != 0) return options.shards;
  return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, Runtime::max_shards);
}

}  // namespace

Runtime::Runtime(RuntimeOptions options) {
  const std::size_t count = shard_count_for(options);
  const auto timeline = detail::make_kernel_timeline(options.clock);
  const auto shared_options = std::make_shared<const RuntimeOptions>(std::move(options));
  try {
    for (; shard_count_ < count; ++shard_count_) {
      shards_[shard_count_] = new Shard(shard_count_, timeline, shared_options);
    }
  } catch (...) {
    for (detail::Engine* const shard : std::span(shards_).first(shard_count_)) shard->release();
    throw;
  }
  open(shards_.data(), shard_count_);
}

Runtime::~Runtime() { close(); }

Runtime& Runtime::global() {
  static auto* const instance = new Runtime({.shards = 1});
  return *instance;
}

// A callback can start a timer on a shard that was already found idle. If no shard has run anything between
// two passes, that did not happen.
void Runtime::wait_idle() {
  const auto shards = std::span(shards_).first(shard_count_);
  for (detail::Engine* const shard : shards) static_cast<Shard*>(shard)->refuse_waiting_from_callback();
  for (std::optional<std::uint64_t> fired_before;;) {
    std::uint64_t fired = 0;
    for (detail::Engine* const shard : shards) fired += static_cast<Shard*>(shard)->wait_idle();
    if (shard_count_ == 1 || std::exchange(fired_before, fired) == fired) return;
  }
}

}  // namespace horolog
