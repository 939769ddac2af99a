// A selection that waits by blocking its thread.

#include <array>
#include <memory>

#include <horolog/chan/detail/selection.hpp>
#include <horolog/detail/misuse.hpp>

namespace horolog::chan::detail {
namespace {

// The thread waits on the clock of the timers among its cases. If there are none, it waits on a token's clock. Of
// several it prefers a Sim's, since a Deadline in real time stops its token whether or not anyone watches its clock.
Timeline* choose_timeline(std::span<Case*> cases) {
  Timeline* of_timers = nullptr;
  Timeline* of_tokens = nullptr;
  for (const Case* const each : cases) {
    if (each->timeline == nullptr || each->source_is_gone) continue;
    if (each->takes_any_clock) {
      if (of_tokens == nullptr || of_tokens->kernel_clock()) of_tokens = each->timeline;
    } else if (of_timers == nullptr || of_timers->same_clock_as(*each->timeline)) {
      of_timers = each->timeline;
    } else {
      horolog::detail::throw_invalid_argument("the timers of one select must be on one clock");
    }
  }
  return of_timers != nullptr ? of_timers : of_tokens;
}

// For a wait on a Sim's clock: the first time at which a token in real time stops, on the monotonic clock.
Nanos real_timeout_of(std::span<Case*> cases, const Timeline* waited_on) {
  Nanos first = never;
  if (waited_on == nullptr || waited_on->kernel_clock()) return first;
  for (const Case* const each : cases) {
    if (each->takes_any_clock && each->timeline != nullptr && each->timeline->kernel_clock())
      first = earlier_of(first, each->deadline_on(default_timeline()));
  }
  return first;
}

class BlockingSelection final : public Selection {
 public:
  BlockingSelection(std::span<Case*> cases, std::span<Mutex*> room, Preference preference,
                    const char* purpose)
      : Selection(cases, room, preference, nullptr),
        timeline_(choose_timeline(cases)),
        real_timeout_(real_timeout_of(cases, timeline_)),
        parker_(purpose) {}

  Case& commit() {
    prefetch_own();
    lock();
    prefetch_partners();
    try {
      while (chosen_ == nullptr) {
        chosen_ = commit_a_ready_one();
        if (chosen_ == nullptr) wait();
      }
    } catch (...) {
      leave();
      if (chosen_ != nullptr) chosen_->handle();  // a message that arrived meanwhile must not be lost
      throw;
    }
    leave();
    wake::Parker::offer_turn();
    chosen_->handle();
    return *chosen_;
  }

 private:
  bool end_wait() noexcept override { return parker_.unpark(); }

  // The sources' locks are released during the wait, and held again afterwards, also if it throws.
  void wait() {
    if (std::exchange(has_waited_, true)) {
      parker_.reset();
    } else if (timeline_ != nullptr) {
      outlives_the_timers_ = timeline_->shared_from_this();
    }
    parker_.set_real_timeout(real_timeout_);
    const Nanos deadline = enlist(timeline_);
    unlock();
    const auto come_back = [](BlockingSelection* self) { self->chosen_ = self->withdraw(); };
    const std::unique_ptr<BlockingSelection, decltype(come_back)> even_if_it_throws(this);
    timeline_ != nullptr ? timeline_->park(parker_, deadline, 0) : parker_.park();
  }

  void leave() noexcept {
    if (has_waited_) give_up();
    unlock();
  }

  Timeline* const timeline_;
  const Nanos real_timeout_;
  std::shared_ptr<Timeline> outlives_the_timers_;
  wake::Parker parker_;
  Case* chosen_ = nullptr;
  bool has_waited_ = false;
};

}  // namespace

Case& commit_one(std::span<Case*> cases, std::span<Mutex*> room, Preference preference) {
  return BlockingSelection(cases, room, preference, cases.size() == 1 ? cases[0]->purpose : "a select")
      .commit();
}

void commit(Case& only) {
  Case* cases = &only;
  Mutex* room = nullptr;
  commit_one({&cases, 1}, {&room, 1}, Preference::as_written);
}

void commit_unless(DeadlineToken stop, Case& only) {
  StopRequest request(std::move(stop));
  std::array<Case*, 2> cases{&request, &only};
  std::array<Mutex*, 2> room{};
  BlockingSelection(cases, room, Preference::as_written, only.purpose).commit();
}

}  // namespace horolog::chan::detail
