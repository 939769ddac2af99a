// Drives the public API on a Sim, from outside and from inside callbacks, and checks every result and every
// firing against the model.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <vector>

#include <horolog/sched/timeline.hpp>
#include <horolog/sim.hpp>
#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>
#include <horolog/wall_timer.hpp>

#include "input.hpp"
#include "model.hpp"

namespace horolog::fuzz {
namespace {

using std::chrono::nanoseconds;
using Id = Model::Id;

void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "the scheduler and the model disagree at line %u\n", where.line());
  std::abort();
}

struct Thrown {};

class Session {
 public:
  explicit Session(Input input) : input_(input) {}

  void run() {
    while (!input_.empty()) {
      if (input_.below(4) == 0) {
        drive();
      } else {
        operate();
      }
    }
    sim_.reset();
    // What is left of the captures belongs to the timers, which have outlived their scheduler.
    long owners = 1;
    for (const auto& timer : timers_) {
      require(!timer || !(timer->start(nanoseconds(0)) || timer->pending()));
      owners += timer ? 1 : 0;
    }
    require(self_.use_count() == owners);
  }

 private:
  // Ids: the timers, then the tickers, then the wall timers, then whatever the scheduler owns.
  static constexpr Id timer_count = 12;
  static constexpr Id ticker_count = 3;
  static constexpr Id wall_count = 3;
  static constexpr Id first_wall = timer_count + ticker_count;
  static constexpr Id first_owned = first_wall + wall_count;

  [[nodiscard]] Nanos now() const { return sim_->timeline().now(); }
  [[nodiscard]] Nanos wall_now() const { return sim_->timeline().wall_now(); }
  Nanos from_now() { return clamped(Wide{now()} + input_.span()); }
  Nanos period() { return std::max<Nanos>(input_.span(), 1); }

  void drive() {
    const std::size_t how = input_.below(8);
    const Nanos span = input_.span();
    const Nanos target = std::min(Model::after(now(), span), never - 1);
    time_before_ = how == 0 ? target : now();
    try {
      if (how == 0) {
        sim_->jump(nanoseconds(span));
      } else if (how == 1) {
        const Nanos wall = std::clamp<Nanos>(
            clamped(Wide{wall_now()} + span / (input_.byte() % 2 == 0 ? 2 : -2)), now() / 2, never / 2);
        model_.step_wall(wall);
        sim_->set_wall(WallTime() + nanoseconds(wall));
      } else if (how == 2 && span == 0) {
        sim_->run();
        require(model_.steady.empty() || model_.steady.begin()->first == never);
      } else {
        sim_->advance(nanoseconds(span));
        require(now() == target);
      }
    } catch (const Thrown&) {
      return;
    }
    require(model_.steady.empty() || model_.steady.begin()->first > now());
    require(model_.wall.empty() || model_.wall.begin()->first > wall_now());
  }

  void on_fired(Id id, Tick tick = {}) {
    const bool on_wall = id >= first_wall && id < first_owned;
    Model::Queue& queue = on_wall ? model_.wall : model_.steady;
    require(!queue.empty() && queue.begin()->second.id == id);
    const auto [deadline, run] = *queue.begin();
    queue.erase(queue.begin());
    require(on_wall ? wall_now() >= deadline : now() == std::max(deadline, time_before_));
    time_before_ = now();

    if (run.period != 0) {
      const Tick expected = model_.repeat(run, now());
      require(tick.due == expected.due && tick.missed == expected.missed);
      if (++ticks_ > 300) require(stop(id) && model_.stop(id));  // or a short period would tick for ever
    }

    const std::size_t behaviour = input_.below(16);
    for (std::size_t count = behaviour % 4; count > 0; --count) operate();
    if (behaviour == 13) require(driving_throws());
    if (behaviour == 14) throw Thrown();
  }

  bool driving_throws() {
    try {
      sim_->advance(nanoseconds(1));
    } catch (const std::logic_error&) {
      return true;
    }
    return false;
  }

  bool stop(Id id) {
    return id >= first_owned ? sim_->clear(owned_[id - first_owned]) : tickers_[id - timer_count]->stop();
  }

  void operate() {
    const std::size_t choice = input_.below(32);
    if (choice < timer_count) {
      operate_timer(choice);
    } else if (choice < first_wall) {
      operate_ticker(choice);
    } else if (choice < first_owned) {
      operate_wall_timer(choice);
    } else {
      operate_owned(choice % 4);
    }
    require(sim_->pending() == model_.pending());
  }

  // The operations that every timer class has. Returns false for the other values of `what`.
  template <class AnyTimer>
  bool operate_any(std::unique_ptr<AnyTimer>& timer, Id id, std::size_t what) {
    const std::optional<Nanos> deadline = model_.deadline(id);
    require(timer->pending() == deadline.has_value());
    if constexpr (std::is_same_v<AnyTimer, WallTimer>) {
      if (deadline) require(timer->deadline() == to_wall_time(*deadline));  // libc++ counts microseconds
    } else {
      if (deadline) require(timer->deadline() == to_time_point(*deadline));
    }
    if (what == 0) require(timer->stop() == model_.stop(id));
    if (what == 1) require(timer->stop_and_wait() == model_.stop(id));
    if (what == 2) {
      timer.reset();
      model_.stop(id);
    }
    return what <= 2;
  }

  void operate_timer(Id id) {
    auto& timer = timers_[id];
    // Its capture is checked after the call, by when the timer may have been destroyed.
    if (!timer) {
      timer = std::make_unique<Timer>(*sim_, [self = self_, id] {
        (*self)->on_fired(id);
        require(*self != nullptr);
      });
    }
    const std::size_t what = input_.below(10);
    if (operate_any(timer, id, what)) return;
    const Nanos span = input_.span();
    Model::Run run{.id = id, .wanted = Model::after(now(), span)};
    bool was_pending = false;
    if (what == 3) {
      const Nanos slack = input_.span();
      run.wanted = Model::with_slack(run.wanted, slack);
      was_pending = timer->start(nanoseconds(span), Slack{nanoseconds(slack)});
    } else if (what < 6) {
      run.wanted = what == 4 ? span : model_.deadline(input_.below(timer_count)).value_or(span);
      was_pending = timer->start_at(to_time_point(run.wanted));
    } else {
      was_pending = timer->start(nanoseconds(span));
    }
    require(was_pending == model_.start(model_.steady, now(), run));
  }

  void operate_ticker(Id id) {
    auto& ticker = tickers_[id - timer_count];
    const auto policy = static_cast<Missed>(id - timer_count);
    if (!ticker)
      ticker = std::make_unique<Ticker>(*sim_, [this, id](Tick tick) { on_fired(id, tick); }, policy);
    const std::size_t what = input_.below(8);
    if (operate_any(ticker, id, what)) return;
    const Nanos every = period();
    const Nanos first = what == 3 ? std::max(from_now(), long_ago + 1) : Model::after(now(), every);
    const bool was_pending = what == 3 ? ticker->start_at(to_time_point(first), nanoseconds(every))
                                       : ticker->start(nanoseconds(every));
    require(was_pending == model_.start(model_.steady, now(), {id, first, every, policy}));
  }

  void operate_wall_timer(Id id) {
    auto& timer = wall_timers_[id - first_wall];
    if (!timer) timer = std::make_unique<WallTimer>(*sim_, [this, id] { on_fired(id); });
    if (operate_any(timer, id, input_.below(8))) return;
    const Nanos wanted = clamped(Wide{wall_now()} + input_.span());
    require(timer->start_at(WallTime() + nanoseconds(wanted)) ==
            model_.start(model_.wall, wall_now(), {id, wanted}));
  }

  void operate_owned(std::size_t what) {
    if (what == 0) {
      if (owned_.empty()) return;
      const std::size_t index = owned_.size() - 1 - input_.below(owned_.size());
      require(sim_->clear(owned_[index]) == (owned_[index] && model_.stop(first_owned + index)));
      return;
    }
    const Id id = first_owned + owned_.size();
    const auto once = [self = self_, id] { (*self)->on_fired(id); };
    const Nanos span = what == 1 ? 0 : what == 2 ? input_.span() : period();
    model_.start(model_.steady, now(), {id, Model::after(now(), span), what == 3 ? span : 0});
    owned_.emplace_back();
    if (what == 1) sim_->post(once);
    if (what == 2) owned_.back() = sim_->set_timeout(nanoseconds(span), once);
    if (what == 3)
      owned_.back() = sim_->set_interval(nanoseconds(span), [this, id](Tick tick) { on_fired(id, tick); });
  }

  Input input_;
  Model model_;
  Nanos time_before_ = 0;  // a firing's time is its deadline, or this if that is later
  std::size_t ticks_ = 0;
  std::shared_ptr<Session*> self_ = std::make_shared<Session*>(this);
  std::unique_ptr<Sim> sim_ = std::make_unique<Sim>();
  std::array<std::unique_ptr<Timer>, timer_count> timers_;
  std::array<std::unique_ptr<Ticker>, ticker_count> tickers_;
  std::array<std::unique_ptr<WallTimer>, wall_count> wall_timers_;
  std::vector<TimerId> owned_;
};

}  // namespace
}  // namespace horolog::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  horolog::fuzz::Session(horolog::fuzz::Input({data, size})).run();
  return 0;
}
