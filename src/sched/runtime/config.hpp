// What the shards of one Runtime have in common. It never changes.
#pragma once

#include <memory>
#include <optional>

#include <horolog/runtime.hpp>

#include "os/scheduling.hpp"

namespace horolog::detail {

struct RuntimeConfig {
  RuntimeOptions options;  // with the number of shards filled in
  std::shared_ptr<Timeline> timeline;
  std::optional<os::Scheduling> scheduling;  // if empty, the main thread's at the time when a shard starts

  // A Runtime for the whole process: one shard, on default_timeline(), that takes after the main thread.
  // It keeps the library from being unloaded, since it is never destroyed.
  [[nodiscard]] static std::unique_ptr<Runtime> make_process_wide();

  [[nodiscard]] static Shard& first_shard(Runtime& runtime) noexcept { return *runtime.shards_[0]; }
};

}  // namespace horolog::detail
