#include "durable/claim.hpp"

#include <horolog/timer.hpp>

#include "durable/text.hpp"

namespace horolog::durable {
namespace detail {
namespace {

// The handler has the last quarter of the lease in which to wind up.
Nanos time_to_give_up(const Claim& claim) noexcept {
  return saturating_sub(claim.lease_end.load(), claim.core.options.lease.nanos() / 4);
}

// Stops a run's token on time. It needs nothing of the thread that talks to the store, which may be stuck
// there.
class Watchdog {
 public:
  explicit Watchdog(Claim& claim)
      : claim_(claim),
        timeout_at_(saturating_add(claim.started, claim.handling->options.timeout.nanos())),
        timer_(claim.core.clock, [this] { check(); }) {
    wait();
  }

 private:
  void wait() { timer_.start_at(to_time_point(earlier_of(timeout_at_, time_to_give_up(claim_)))); }

  void check() {
    const Nanos now = steady_now(claim_.core.clock);
    if (now >= timeout_at_) return claim_.stop(StopReason::timeout);
    if (now >= time_to_give_up(claim_)) return claim_.stop(StopReason::lease_lost);
    wait();
  }

  Claim& claim_;
  const Nanos timeout_at_;
  Timer timer_;
};

// Returns the text of what it threw, if it did.
std::optional<std::string> call_handler(Claim& claim) {
  try {
    const Watchdog watchdog(claim);
    Run run(claim);
    claim.handling->handler(run);
    return std::nullopt;
  } catch (const std::exception& error) {
    return storable(error.what());
  } catch (...) {  // a Sim that is unwinding this thread throws again at its next wait
    return "the handler threw something that is no std::exception";
  }
}

std::pair<Outcome, const char*> unfinished_for(StopReason reason) noexcept {
  switch (reason) {
    case StopReason::timeout: return {Outcome::timed_out, "it ran past its timeout"};
    case StopReason::drain: return {Outcome::interrupted, "its worker was shutting down"};
    case StopReason::lease_lost: return {Outcome::lost, "its worker could not renew the lease"};
    case StopReason::none: break;
  }
  return {Outcome::failed, "the handler threw an exception with no text"};
}

}  // namespace

void Claim::run() {
  started = ended = steady_now(core.clock);
  if (started >= time_to_give_up(*this)) return;
  std::optional<std::string> thrown = call_handler(*this);
  ended = steady_now(core.clock);

  const StopReason reason = stop_reason.load();
  if (!thrown && (reason == StopReason::none || !heeds_token.load())) {
    outcome = Outcome::done;
    return;
  }
  const auto [unfinished, why] = unfinished_for(reason);
  outcome = unfinished;
  error = thrown && !thrown->empty() ? std::move(*thrown) : why;
}

void Claim::stop(StopReason reason) noexcept {
  const Inside inside(core);
  StopReason first = StopReason::none;
  if (stop_reason.compare_exchange_strong(first, reason)) stop_source.request_stop();
}

}  // namespace detail

std::string_view Run::kind() const noexcept { return claim_.job.kind; }
std::string_view Run::key() const noexcept { return claim_.job.key; }
std::string_view Run::payload() const noexcept { return claim_.job.payload; }
WallTime Run::due() const noexcept { return detail::wall_time_of(claim_.job.due.value_or(0)); }
std::int64_t Run::attempt() const noexcept { return claim_.job.attempt; }
std::int64_t Run::missed() const noexcept { return claim_.job.missed; }
std::int64_t Run::fence() const noexcept { return claim_.job.fence; }

std::stop_token Run::token() const noexcept {
  claim_.heeds_token.store(true);
  return claim_.stop_source.get_token();
}

StopReason Run::stop_reason() const noexcept {
  claim_.heeds_token.store(true);
  return claim_.stop_reason.load();
}

std::chrono::nanoseconds Run::lease_left() const noexcept {
  return std::chrono::nanoseconds(time_until(claim_.lease_end.load(), detail::steady_now(claim_.core.clock)));
}

}  // namespace horolog::durable
