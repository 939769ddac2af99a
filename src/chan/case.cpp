#include <horolog/chan/detail/case.hpp>

#include <algorithm>
#include <functional>
#include <mutex>

#include <horolog/detail/misuse.hpp>
#include <horolog/detail/random.hpp>
#include <horolog/sched/timeline.hpp>

namespace horolog::chan::detail {
namespace {

// The locks of all the cases, each once and in the order of their addresses, so that selects cannot deadlock.
class AllLocks {
 public:
  AllLocks(std::span<Case*> cases, std::span<Mutex*> room) noexcept {
    for (const Case* const each : cases) {
      if (each->lock == nullptr || std::ranges::find(locks_, each->lock) != locks_.end()) continue;
      std::size_t at = locks_.size();
      locks_ = room.first(at + 1);
      for (; at > 0 && std::less()(each->lock, locks_[at - 1]); --at) locks_[at] = locks_[at - 1];
      locks_[at] = each->lock;
    }
  }

  void lock() const noexcept {
    for (Mutex* const each : locks_) each->lock();
  }

  void unlock() const noexcept {
    for (Mutex* const each : locks_) each->unlock();
  }

 private:
  std::span<Mutex*> locks_;
};

// The clock to wait on is that of the timers. With none it is a token's, and a Sim's if there is a choice,
// since a real Deadline stops its token without our help.
Timeline* choose_timeline(std::span<Case*> cases) {
  Timeline* of_timers = nullptr;
  Timeline* of_tokens = nullptr;
  for (const Case* const each : cases) {
    if (each->timeline == nullptr) continue;
    if (each->takes_any_clock) {
      if (of_tokens == nullptr || of_tokens->kernel_clock()) of_tokens = each->timeline;
    } else if (of_timers == nullptr || of_timers == each->timeline) {
      of_timers = each->timeline;
    } else {
      horolog::detail::throw_invalid_argument("the timers of one select must share a scheduler");
    }
  }
  return of_timers != nullptr ? of_timers : of_tokens;
}

void shuffle(std::span<Case*> cases) noexcept {
  using namespace horolog::detail;
  for (std::size_t left = cases.size(); left > 1; --left) {
    std::swap(cases[left - 1], cases[choose_below(left, thread_random())]);
  }
}

Case* commit_a_ready_one(std::span<Case*> cases) {
  Case* fallback = nullptr;
  for (Case* const each : cases) {
    if (each->try_commit()) return each;
    if (each->is_fallback) fallback = each;
  }
  return fallback;
}

// For this scope the cases are listed and their locks let go. Then `chosen` is what a partner committed.
class Waiting {
 public:
  Waiting(std::span<Case*> cases, const AllLocks& locks, Timeline* timeline, Case*& chosen) noexcept
      : cases_(cases),
        locks_(locks),
        timeline_(timeline),
        chosen_(chosen),
        parker_(cases.size() == 1 ? cases[0]->purpose : "a select") {
    for (Case* const each : cases_) {
      each->parker = &parker_;
      each->committed_by_partner = false;
      each->begin_waiting();
      if (timeline_ != nullptr) deadline_ = earlier_of(deadline_, each->deadline_on(*timeline_));
    }
    locks_.unlock();
  }

  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

  ~Waiting() {
    locks_.lock();
    for (Case* const each : cases_) {
      each->end_waiting();
      if (each->committed_by_partner) chosen_ = each;
    }
  }

  void park() {
    if (timeline_ != nullptr) {
      timeline_->park(parker_, deadline_, 0);
    } else {
      parker_.park();
    }
  }

 private:
  std::span<Case*> cases_;
  const AllLocks& locks_;
  Timeline* timeline_;
  Case*& chosen_;
  wake::Parker parker_;
  Nanos deadline_ = never;
};

}  // namespace

Case& commit_one(std::span<Case*> cases, std::span<Mutex*> locks, Preference preference) {
  Timeline* const timeline = choose_timeline(cases);
  if (preference == Preference::fair) shuffle(cases);
  const AllLocks all_locks(cases, locks);

  Case* chosen = nullptr;
  try {
    const std::lock_guard guard(all_locks);
    while (chosen == nullptr) {
      chosen = commit_a_ready_one(cases);
      if (chosen == nullptr) Waiting(cases, all_locks, timeline, chosen).park();
    }
  } catch (...) {
    if (chosen != nullptr) chosen->handle();  // a message that arrived meanwhile must not be lost
    throw;
  }
  wake::Parker::offer_turn();
  chosen->handle();
  return *chosen;
}

void commit(Case& only) {
  Case* cases = &only;
  Mutex* locks = nullptr;
  commit_one({&cases, 1}, {&locks, 1}, Preference::as_written);
}

}  // namespace horolog::chan::detail
