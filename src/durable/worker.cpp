#include "durable/worker.hpp"

#include <algorithm>

#include "durable/events.hpp"

namespace horolog::durable::detail {
namespace {

// Several tries must fit in what is left of a lease.
Backoff reconnect_backoff(Duration lease) {
  const auto longest = std::min<std::chrono::nanoseconds>(lease.get() / 8, std::chrono::seconds(5));
  return {.first = std::min<std::chrono::nanoseconds>(longest, std::chrono::milliseconds(50)),
          .max = longest,
          .attempts = Backoff::forever};
}

bool any_applied(const std::vector<Answer>& answers) {
  return std::ranges::any_of(answers, [](Answer answer) { return answer > row_has_changed; });
}

}  // namespace

Worker::Worker(Core& core)
    : core_(core),
      pool_(core, bell_),
      alarm_(core, bell_),
      results_(core),
      heartbeat_(core.options.lease),
      agenda_(core),
      lookahead_(core.options),
      reconnect_delays_(reconnect_backoff(core.options.lease)),
      drain_timer_(core.clock,
                   [this] {
                     pool_.stop_all(StopReason::drain);
                     bell_.ring();
                   }),
      thread_(core.clock, [this] { serve(); }) {}

bool Worker::drain(Duration patience) {
  Thread thread;
  {
    const std::lock_guard lock(drain_mutex_);
    pool_.close();
    drain_end_.store(
        earlier_of(drain_end_.load(), deadline_after(steady_now(core_.clock), patience.nanos())));
    drain_timer_.start_at(to_time_point(drain_end_.load()));
    is_draining_.store(true);
    std::swap(thread, thread_);
  }
  bell_.ring();
  if (thread.joinable()) {
    thread = Thread();  // unlike join(), a Thread's destructor moves a Sim's clock if the handlers need that
    drain_timer_.stop();
    finished_.close();
  }
  finished_.receive();
  return is_clean_;
}

void Worker::serve() {
  const Inside inside(core_);
  for (;;) {
    const bool is_draining = is_draining_.load();
    const Pool::Status status = collect();
    const Nanos now = steady_now(core_.clock);
    if (is_draining && status.running == 0 && (results_.empty() || now >= drain_end_.load())) break;
    const Nanos hand_back_at = saturating_add(status.oldest_waiting, Lookahead::patience);
    if (reconnect_at_ > now) {
      alarm_.sleep(earlier_of(*reconnect_at_, hand_back_at), end_of_time, false);
      continue;
    }

    // While the threads have enough to do, results gather into a batch.
    const Nanos write_at =
        earlier_of(heartbeat_.due_at(), status.has_enough_to_do ? never : results_.send_at());
    const Capacity can_take = is_draining ? Capacity() : capacity(status);
    const bool can_look = can_take.room > 0 && !status.has_enough_to_do;
    const Nanos read_again_at = can_look ? agenda_.read_again_at() : never;
    agenda_.add_overlaps(alarm_.store_now());
    if (now >= earlier_of(write_at, read_again_at) || agenda_.has_takes() ||
        (can_look && alarm_.is_time_to_look())) {
      try_exchange(can_take);
    } else {
      alarm_.sleep(std::min({write_at, read_again_at, hand_back_at}), agenda_.next_overlap(), can_look);
    }
  }
  if (!results_.empty()) try_exchange({});
  is_clean_ = is_clean_ && results_.empty();
}

Pool::Status Worker::collect() {
  Pool::Status status = pool_.collect(steady_now(core_.clock) - Lookahead::patience);
  if (status.running + status.waiting == 0) heartbeat_.on_idle();
  const Micros store_now = alarm_.store_now();
  for (std::shared_ptr<Claim>& claim : std::exchange(status.ended, {})) {
    claim->outcome ? lookahead_.on_run(claim->ended - claim->started) : lookahead_.on_handed_back();
    is_clean_ = is_clean_ && claim->outcome != Outcome::interrupted;
    agenda_.on_ended(claim);
    results_.add(std::move(claim), store_now);
  }
  return status;
}

Worker::Capacity Worker::capacity(const Pool::Status& status) const noexcept {
  constexpr std::size_t most_at_once = 256;  // it bounds the payloads of one reply
  const std::size_t held = status.running + status.waiting;
  const std::size_t threads = std::min(core_.options.threads, held + most_at_once);
  const auto beyond_held = [held](std::size_t total) { return total > held ? total - held : 0; };
  return {.free = beyond_held(threads), .room = beyond_held(threads + lookahead_.size())};
}

void Worker::try_exchange(Capacity capacity) {
  try {
    exchange(capacity);
  } catch (const Error& error) {
    on_outage(error);
  } catch (const std::exception& error) {
    on_outage(store_error(Cause::other, core_.backend->traits.name, error.what()));
  }
}

void Worker::exchange(Capacity capacity) {
  agenda_.put_back_unbegun();
  const Nanos sent_at = steady_now(core_.clock);
  const std::shared_ptr<const Repertoire> repertoire = agenda_.repertoire();
  Request request;
  request.lease = ceil_micros(core_.options.lease.nanos());
  request.repertoire = repertoire.get();
  results_.write_to(request);
  heartbeat_.write_to(request, pool_, sent_at);
  const std::size_t runs = agenda_.write_to(request, capacity.free);
  request.free = to_bigint(capacity.free - runs);
  request.room = to_bigint(capacity.room - runs);
  if (request.room > 0) alarm_.before_look();

  Reply reply = core_.backend->exchange(core_.clock, request);

  alarm_.on_reply(reply);
  heartbeat_.on_reply(reply, sent_at);
  Claims claimed = agenda_.on_reply(reply);
  if (!results_.on_reply(reply) && is_draining_.load()) is_clean_ = false;
  const bool has_more_to_send = sort_out(reply, claimed);
  const bool wrote = any_applied(reply.endings) || any_applied(reply.takes);
  if (request.room > 0) {
    const bool got_somewhere = wrote || has_more_to_send || !claimed.empty();
    lookahead_.on_look(claimed.size() == capacity.room);
    alarm_.after_look(reply, !claimed.empty(), (reply.more || reply.blocked) && !got_somewhere);
  } else if (wrote) {
    alarm_.hint({}, -end_of_time);
  }
  // Other workers in this process may have no other way to hear of a retry, or of a schedule's next time.
  if (wrote) core_.backend->hint({}, -end_of_time, &alarm_);
  begin(claimed, sent_at);

  reconnect_delays_.reset();
  if (std::exchange(reconnect_at_, std::nullopt)) tell(core_.options.on_recovery);
}

// Adds the timers that were claimed to `claimed`. Returns whether the rest gives the next exchange work.
bool Worker::sort_out(Reply& reply, Claims& claimed) {
  bool has_more_to_send = false;
  std::optional<Claims> held;
  const auto is_ours = [&](const Job& job) {
    if (!held) held = pool_.held();
    return std::ranges::any_of(*held, [&](const auto& claim) { return claim->job.fence == job.fence; });
  };
  // A store need not return them in order.
  if (!std::ranges::is_sorted(reply.found, {}, &Job::wake)) std::ranges::sort(reply.found, {}, &Job::wake);
  for (Job& job : reply.found) {
    if (job.is_schedule() && !job.lapsed) {
      has_more_to_send |= agenda_.add_due(std::move(job), reply.now);
      continue;
    }
    std::shared_ptr<const Handling> handling = core_.registry.find(job.kind, job.is_schedule());
    if (!job.lapsed) {
      claimed.push_back(std::make_shared<Claim>(core_, std::move(job), std::move(handling)));
    } else if (is_ours(job)) {
      heartbeat_.renew_all_now();
    } else if (handling != nullptr) {
      results_.add_lapsed(std::move(job), std::move(handling), reply.now);
      has_more_to_send = true;
    }
  }
  return has_more_to_send;
}

void Worker::begin(const Claims& claimed, Nanos sent_at) {
  const Nanos now = steady_now(core_.clock);
  for (const std::shared_ptr<Claim>& claim : claimed) {
    claim->claimed_at = now;
    // One whose kind has just been forgotten gets no lease here, and so is handed back.
    if (claim->handling != nullptr) heartbeat_.on_claim(*claim, sent_at);
  }
  try {
    pool_.add(claimed, lookahead_.size() / 2);
  } catch (const std::system_error& error) {
    tell_error(core_.options,
               store_error(Cause::other, core_.backend->traits.name,
                           std::string("cannot start a thread for a handler: ") + error.what()));
  }
}

void Worker::on_outage(const Error& error) {
  results_.on_no_reply();
  agenda_.on_no_reply();
  alarm_.hint({}, -end_of_time);
  reconnect_at_ = steady_now(core_.clock) + reconnect_delays_.next()->count();
  tell_error(core_.options, error);
}

}  // namespace horolog::durable::detail
