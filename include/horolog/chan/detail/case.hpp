// An operation that a thread may block on, and the protocol that commits one of several.
//
// The thread takes the locks of all its cases, and commits the first that is ready. If none is, it lists each
// with its source, unlocks, and parks. A partner commits a listed case only if its own unpark() is the one
// that ends that wait, so at most one can. Whatever else ends the wait (a deadline, a reset, a close, a stop)
// commits nothing: the thread takes the locks and looks again. models/select.pml checks this.
#pragma once

#include <cstddef>
#include <span>

#include <horolog/detail/list.hpp>
#include <horolog/detail/mutex.hpp>
#include <horolog/time/nanos.hpp>
#include <horolog/wake/parker.hpp>

namespace horolog {
class Timeline;
}

namespace horolog::chan::detail {

using horolog::detail::List;
using horolog::detail::ListItem;
using horolog::detail::Mutex;

class HOROLOG_EXPORT Case : public ListItem {
 public:
  // These are called with every case's lock held.
  [[nodiscard]] virtual bool try_commit() = 0;
  virtual void begin_waiting() noexcept = 0;
  virtual void end_waiting() noexcept { unlist(); }
  [[nodiscard]] virtual Nanos deadline_on(const Timeline& /*clock*/) const noexcept { return never; }

  // Called with none held, on the one case that was committed.
  virtual void handle() {}

  Mutex* lock = nullptr;             // its source's, if it has one
  Timeline* timeline = nullptr;      // the clock of its deadline, if it has one
  bool takes_any_clock = false;      // as a token does, where a timer needs its own
  const char* purpose = "a select";  // see Parker
  bool is_fallback = false;          // chosen if no other is ready
  wake::Parker* parker = nullptr;    // set before begin_waiting()
  bool committed_by_partner = false;

 protected:
  ~Case() = default;
};

// Unlists and returns the first case whose wait this call ends. The caller holds the source's lock, and must
// commit the case before letting go, or else its thread looks again.
template <class Waiting>
Waiting* claim_first(List<Waiting>& list) noexcept {
  while (Waiting* const waiting = list.pop_front()) {
    if (waiting->parker->unpark()) return waiting;
  }
  return nullptr;
}

template <class Waiting>
void make_all_look_again(List<Waiting>& list) noexcept {
  while (claim_first(list) != nullptr) {
  }
}

enum class Preference { fair, as_written };

// Commits one case, runs its handler and returns it. It reorders them, and needs room for as many locks.
HOROLOG_EXPORT Case& commit_one(std::span<Case*> cases, std::span<Mutex*> locks, Preference preference);

HOROLOG_EXPORT void commit(Case& only);

}  // namespace horolog::chan::detail
