// A waiter sleeps until the time at which it expects its tokens, and then takes them, so it usually wakes
// just once. That time can turn out wrong, as when someone ahead gives up. So the first waiters are told
// whenever they must look sooner, and the leader of each group looks a little later, in case the first is
// held up.
//
// Whoever has the lock also grants tokens to the other waiters whose time has come, and wakes them. So a
// waiter that is held up, as a coroutine is whose Loop is busy, does not hold up those behind it. A grant
// that is not collected in time is taken back, or else a stall would end with all those waiters going on at
// once. A coroutine grants nothing to those of its own Loop: they could not resume any sooner for it, and on
// a Loop with long turns they would lose the grant.

#include <horolog/patterns/rate_limiter.hpp>

#include <mutex>

#include <horolog/detail/progress.hpp>

namespace horolog {
namespace {

constexpr Nanos grace_for_waking = 10'000'000;
constexpr Nanos longest_hold = 1'000'000'000;

}  // namespace

RateLimiter::RateLimiter(Scheduler& scheduler, Rate rate, std::size_t burst)
    : clock_(scheduler.timeline().shared_from_this()), burst_(burst), bucket_(rate, burst, clock_->now()) {
  open_bucket_.open(bucket_);
}

// It takes enough tokens together for the rounding of their time to be under a ten-millionth.
Rate RateLimiter::rate_of(Duration rounded, std::chrono::duration<double, std::nano> per_token) {
  constexpr Nanos long_enough = 1 << 24;
  Rate rate{1, rounded};
  while (rate.per.nanos() > 0 && rate.per.nanos() < long_enough && rate.count < std::uint64_t{1} << 62) {
    rate = {rate.count * 2, per_token *= 2};
  }
  return rate;
}

void RateLimiter::check(std::size_t count) const {
  if (count > burst_)
    detail::throw_invalid_argument("more tokens than a RateLimiter's burst are never there");
}

bool RateLimiter::try_acquire(std::size_t count) {
  using Answer = detail::OpenBucket::Answer;
  check(count);
  const Answer answer = open_bucket_.try_take(count, *clock_);
  return answer != Answer::closed ? answer == Answer::taken : count == 0 || try_acquire_locked(count);
}

bool RateLimiter::try_acquire_locked(std::size_t count) noexcept {
  const std::lock_guard guard(lock_);
  serve(nullptr);
  const bool is_served = take_at_once(count);
  announce();
  return is_served;
}

bool RateLimiter::acquire(std::size_t count, DeadlineToken stop) {
  Request request(*this, count);
  chan::detail::commit_unless(std::move(stop), request);
  return request.result();
}

void RateLimiter::set_rate(Rate rate) {
  detail::TokenBucket::check(rate);
  const std::lock_guard guard(lock_);
  serve(nullptr);
  bucket_.set_rate(rate);
  announce();
}

// As in serve(), the bucket stays behind for a waiter that is overdue by no more than the grace.
std::chrono::nanoseconds RateLimiter::time_until(std::size_t count) const {
  check(count);
  if (count == 0) return {};
  if (const std::optional<Nanos> span = open_bucket_.time_until(count, *clock_))
    return std::chrono::nanoseconds(*span);
  const std::lock_guard guard(lock_);
  detail::TokenBucket bucket = bucket_;
  const Nanos now = open_bucket_.copy_to(bucket, *clock_);
  const Request* const first = first_waiter();
  if (first == nullptr || now - bucket.time_of_having(first->count_) > grace_for_waking) bucket.refill(now);
  const Nanos time = bucket.time_of_having(detail::saturating_sum(owed_, count));
  return std::chrono::nanoseconds(time == never ? never : horolog::time_until(time, now));
}

RateLimiter::Request* RateLimiter::first_waiter() const noexcept {
  if (!returned_.empty()) return &returned_.front();
  return waiting_.empty() ? nullptr : &waiting_.front();
}

bool RateLimiter::take_at_once(std::size_t count) noexcept {
  if (first_waiter() != nullptr || !bucket_.has(count)) return false;
  bucket_.take(count);
  return true;
}

// Brings the bucket and the waiters up to the present. `looker` is the waiter that is doing this, if any.
// Every change begins with this, and ends with announce().
// It returns the present. While a waiter is overdue the bucket stays behind, so that no token overflows.
Nanos RateLimiter::serve(Request* looker) noexcept {
  const Nanos now = open_bucket_.close(bucket_, *clock_);
  take_back_late_grants(now);
  if (looker != nullptr && looker->state_ == Request::State::late) welcome_back(*looker, now);
  if (grant_what_is_due(now, looker)) bucket_.refill(now);
  return now;
}

void RateLimiter::take_back_late_grants(Nanos now) noexcept {
  while (!granted_.empty() && now - granted_.front().time_ > grace_for_waking) {
    Request& late = *granted_.pop_front();
    late.state_ = Request::State::late;
    bucket_.refill(now);
    bucket_.give_back(late.count_);
  }
}

// Each is served as of the time when its tokens were there, so that waking late causes no drift. After a
// longer stall it is served as of now, when the bucket holds no more than the burst.
// False if it leaves a waiter to take its tokens itself.
bool RateLimiter::grant_what_is_due(Nanos now, const Request* looker) noexcept {
  while (Request* const first = first_waiter()) {
    const Nanos due = bucket_.time_of_having(first->count_);
    if (due > now) break;
    if (now - due > grace_for_waking) bucket_.refill(now);
    const void* const driver = first->selection->driver();
    if (looker != nullptr && first != looker && driver != nullptr && driver == looker->selection->driver())
      return false;
    if (first->held_for_ != 0 && first != looker) {
      if (waits_for(*first, now)) break;
      continue;
    }
    bucket_.take(first->count_);
    if (granted_.empty()) bucket_.keep_record();
    dequeue(*first);
    first->state_ = Request::State::granted;
    first->time_ = bucket_.counted_at();
    granted_.push_back(*first);
    if (first != looker && first->selection->end_wait()) first->has_offer = first->has_looked_;
  }
  return true;
}

// A waiter whose Loop is polled once in each frame may be late every time, and would never be served beside
// quicker ones. So in the end its tokens are left in the bucket for it, which keeps the bound. False if it
// has not come for them in that time either.
bool RateLimiter::waits_for(Request& first, Nanos now) noexcept {
  if (first.time_ == never) first.time_ = now;
  if (now - first.time_ <= first.held_for_) return true;
  give_up_waiting_for(first);
  return false;
}

// The coroutines of one Loop are held up together, so the queue does not wait for each of them in turn.
void RateLimiter::give_up_waiting_for(Request& first) noexcept {
  const Nanos waited_since = first.time_;
  const auto pass_over = [&](Request& request) {
    dequeue(request);
    request.state_ = Request::State::late;
    request.time_ = waited_since;
    request.selection->end_wait();
  };
  const void* const driver = first.selection->driver();
  if (driver == nullptr) return pass_over(first);
  for (auto next = returned_.begin(); next != returned_.end();) {
    Request& request = *next;
    ++next;
    if (request.held_for_ != 0 && request.selection->driver() == driver) pass_over(request);
  }
}

// The late waiters of one Loop come back in their order, so the search from the latest to return is short. If
// that one has been served, the next belongs near the front.
void RateLimiter::welcome_back(Request& late, Nanos now) noexcept {
  if (std::exchange(late.has_been_late_, true))
    late.held_for_ = 2 * earlier_of(now - late.time_, longest_hold / 2);
  owed_ += late.count_;
  late.state_ = Request::State::queued;
  late.time_ = never;
  returned_.insert_sorted(late, std::exchange(latest_to_return_, &late),
                          [&](const Request& other) { return other.arrival_ < late.arrival_; });
}

// Putting a wake-up off costs no token as long as the bucket has room for what comes meanwhile.
void RateLimiter::enqueue(Request& request) noexcept {
  const Nanos slack = earlier_of(clock_->coalesce(), bucket_.time_to_gain(burst_ - request.count_) / 2);
  request.slack_ =
      bucket_.time_to_gain(request.count_) < slack / 2 ? earlier_of(slack, grace_for_waking / 2) : 0;
  request.owed_up_to_it_ = asked_ += request.count_;
  owed_ += request.count_;
  request.state_ = Request::State::queued;
  request.arrival_ = arrivals_++;
  request.time_ = expected_time(request);
  waiting_.push_back(request);
}

// It is too early if some who came later have given up, and the waiter then asks again.
Nanos RateLimiter::expected_time(const Request& request) const noexcept {
  const std::uint64_t behind = asked_ - request.owed_up_to_it_;
  return bucket_.time_of_having(owed_ > behind ? owed_ - behind : 0);
}

void RateLimiter::dequeue(Request& request) noexcept {
  if (&request == latest_to_return_) latest_to_return_ = nullptr;
  owed_ -= request.count_;
  request.unlist();
}

// When the first waiter's tokens are there, or a grant lapses before that. Requires a waiter.
Nanos RateLimiter::time_of_next_change() noexcept {
  const Nanos due = bucket_.time_of_having(first_waiter()->count_);
  return granted_.empty() ? due
                          : earlier_of(due, saturating_add(granted_.front().time_, grace_for_waking + 1));
}

Nanos RateLimiter::must_look_by(const Request& request, Nanos next_change) noexcept {
  if (&request == first_waiter()) return next_change;
  const bool stands_by = request.leads() && request.state_ == Request::State::queued;
  return stands_by ? saturating_add(next_change, grace_for_waking) : never;
}

// After each change, this tells those who would otherwise look too late.
void RateLimiter::announce() noexcept {
  Request* const first = first_waiter();
  if (first == nullptr) {
    if (granted_.empty()) open_bucket_.open(bucket_);
    return;
  }
  const Nanos next_change = time_of_next_change();
  if (coalesce(next_change, first->slack_) < first->looks_again_at_) tell_those_in_front(*first, next_change);
  groups_.for_each_leader([&](chan::detail::GroupedCase& leader) {
    auto& request = static_cast<Request&>(leader);
    tell(request, must_look_by(request, next_change));
  });
}

// If the first would look too late, so would those behind it, and telling each only once it is first would
// let one through in each turn of their Loop. So this tells all whose tokens are there. If the first is far
// out, as after a new rate, it also has those of the next few turns work out their times again. One that
// only waits to be told is not far out: those behind it would wake, and still not know their times.
void RateLimiter::tell_those_in_front(Request& first, Nanos time) noexcept {
  constexpr Nanos a_few_turns = 500'000'000;
  const Nanos now = clock_->now();
  const bool is_far_out = first.looks_again_at_ != never && first.looks_again_at_ - time > grace_for_waking;
  tell(first, time);
  std::uint64_t count = 0;
  const void* const driver = first.selection->driver();
  for (Request& request : returned_) {
    // Nobody can grant tokens to one for whom they are held, so those behind it would wake in vain.
    const bool stops_the_rest =
        request.held_for_ != 0 && (driver == nullptr || request.selection->driver() != driver);
    count += request.count_;
    if (stops_the_rest || bucket_.time_of_having(count) > now) return;
    tell(request, now);
  }
  for (Request& request : waiting_) {
    const Nanos due = bucket_.time_of_having(count += request.count_);
    if (due - now > (is_far_out ? a_few_turns : 0)) return;
    tell(request, due <= now ? now : due + grace_for_waking);
  }
}

void RateLimiter::tell(Request& request, Nanos time) noexcept {
  if (coalesce(time, request.slack_) >= request.looks_again_at_) return;
  request.looks_again_at_ = long_ago;
  request.selection->end_wait();
}

RateLimiter::Request::Request(RateLimiter& limiter, std::size_t count) : limiter_(limiter), count_(count) {
  limiter.check(count);
  source = &limiter;
  timeline = limiter.clock_.get();
  purpose = "a wait for a RateLimiter";
}

bool RateLimiter::Request::try_commit() noexcept {
  if (count_ == 0) return try_commit_without_source();
  has_offer = false;
  has_looked_ = true;          // and so has its stop, which therefore had not come before the await
  looks_again_at_ = long_ago;  // it is looking now, and needs no telling
  if (state_ == State::fresh &&
      limiter_.open_bucket_.try_take(count_, *timeline) == detail::OpenBucket::Answer::taken) {
    state_ = State::served;
    return true;
  }
  const Nanos now = limiter_.serve(this);
  if (state_ == State::granted || (state_ == State::fresh && limiter_.take_at_once(count_))) {
    unlist();
    state_ = State::served;
    detail::note_progress();
  } else if (state_ == State::queued && !has_been_late_) {
    time_ = limiter_.expected_time(*this);
    if (time_ <= now) time_ = never;  // those ahead have yet to go on, and it will be told
  }
  limiter_.announce();
  return state_ == State::served;
}

// Tokens that had been granted arrive, as a message does that a channel had handed over.
bool RateLimiter::Request::try_commit_without_source() noexcept {
  if (count_ == 0 || state_ == State::granted) state_ = State::served;
  return true;
}

// A coroutine that must yield comes here without having looked. If it has just been cancelled, it may have left the
// queue since it last looked.
void RateLimiter::Request::begin_waiting() noexcept {
  if (count_ == 0) return;
  if (state_ == State::fresh) {
    limiter_.serve(this);
    limiter_.enqueue(*this);
    limiter_.groups_.add(*this);
  }
  if (state_ != State::queued) return;
  const Nanos expected = has_been_late_ ? never : time_;
  looks_again_at_ =
      coalesce(earlier_of(expected, limiter_.must_look_by(*this, limiter_.time_of_next_change())), slack_);
  limiter_.announce();
}

void RateLimiter::Request::give_up() noexcept {
  if (state_ == State::queued) limiter_.dequeue(*this);
  if (state_ == State::granted) {
    unlist();
    limiter_.bucket_.give_back(count_);
  }
  limiter_.groups_.remove(*this);
  if (state_ != State::served) {
    state_ = State::fresh;
    limiter_.serve(this);
  }
  limiter_.announce();
}

Nanos RateLimiter::Request::deadline_on(const Timeline& /*clock*/) const noexcept { return looks_again_at_; }

}  // namespace horolog
