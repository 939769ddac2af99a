// All that differs between the kinds of entry, as one table. Each operation requires the engine's Guard.
#pragma once

#include <horolog/detail/entry.hpp>

namespace horolog::detail {

class Engine;
class Guard;

struct KindOperations {
  // Takes a pending entry off its queue.
  void (*cancel)(Engine& engine, Entry& entry) noexcept;

  // The entry is due and about to run: takes it off its queue, or moves it on to its next tick.
  Tick (*reschedule)(Engine& engine, Entry& entry) noexcept;

  // The entry has stopped running, or was cancelled while it was not. This frees one that the scheduler owns,
  // unless it is pending, and may unlock to do so.
  void (*finish)(Engine& engine, Entry& entry, Guard& guard) noexcept;

  // Whether its callback is needed again after a run.
  bool runs_again;

  // Makes an empty callback into one of this kind that does nothing.
  void (*fill)(Callback& callback) noexcept;
};

[[nodiscard]] const KindOperations& operations_of(Kind kind) noexcept;

}  // namespace horolog::detail
