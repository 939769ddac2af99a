#include "durable/pool.hpp"

#include <algorithm>

namespace horolog::durable::detail {

// The threads are joined outside the lock, and each may still move its seat from one list to the other.
Pool::~Pool() {
  close();
  std::vector<Thread> threads;
  const std::lock_guard lock(mutex_);
  for (Seats* const seats : {&seats_, &vacated_}) {
    for (Seat& seat : *seats) threads.push_back(std::move(seat.thread));
  }
}

void Pool::add(const Claims& claims, std::size_t low_water) {
  std::unique_lock lock(mutex_);
  low_water_ = low_water;
  waiting_.insert(waiting_.end(), claims.begin(), claims.end());
  if (closed_) return hand_back_waiting();

  const auto lacks_a_thread = [this] { return waiting_.size() > seats_.size() - idle_.size() - running_; };
  for (; lacks_a_thread() && !idle_.empty(); idle_.pop_back()) idle_.back()->bell.ring();
  while (lacks_a_thread() && idle_.empty() && seats_.size() < core_.options.threads) {
    const auto seat = seats_.emplace(seats_.end());
    lock.unlock();
    try {
      seat->thread = Thread(core_.clock, [this, seat] { serve(seat); });
    } catch (...) {
      lock.lock();
      seats_.erase(seat);
      throw;
    }
    lock.lock();
  }
}

void Pool::serve(Seats::iterator seat) {
  constexpr std::size_t most_idle = 8;
  const Inside inside(core_);
  for (std::unique_lock lock(mutex_);;) {
    if (!waiting_.empty()) {
      seat->claim = std::move(waiting_.front());
      waiting_.pop_front();
      ++running_;
      if (waiting_.size() <= low_water_ && (low_water_ != 0 || !ended_.empty())) bell_.ring();
      lock.unlock();
      seat->claim->run();
      lock.lock();
      --running_;
      ended_.push_back(std::move(seat->claim));
      if (waiting_.empty()) bell_.ring();
    } else if (closed_ || idle_.size() >= most_idle) {
      return vacated_.splice(vacated_.end(), seats_, seat);
    } else {
      idle_.push_back(&*seat);
      lock.unlock();
      seat->bell.wait();
      lock.lock();
    }
  }
}

void Pool::hand_back_waiting() {
  ended_.insert(ended_.end(), waiting_.begin(), waiting_.end());
  waiting_.clear();
}

void Pool::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  hand_back_waiting();
  for (Seat* const seat : std::exchange(idle_, {})) seat->bell.ring();
}

void Pool::stop_all(StopReason reason) {
  for (const auto& claim : held()) claim->stop(reason);
}

Pool::Status Pool::collect(Nanos too_old) {
  Seats joined_after_unlocking;
  const std::lock_guard lock(mutex_);
  joined_after_unlocking.swap(vacated_);
  if (!waiting_.empty() && waiting_.front()->claimed_at <= too_old) hand_back_waiting();
  return {.ended = std::exchange(ended_, {}),
          .running = running_,
          .waiting = waiting_.size(),
          .has_enough_to_do = low_water_ != 0 && waiting_.size() > low_water_,
          .oldest_waiting = waiting_.empty() ? never : waiting_.front()->claimed_at};
}

Claims Pool::held() const {
  const std::lock_guard lock(mutex_);
  Claims all(ended_);
  all.insert(all.end(), waiting_.begin(), waiting_.end());
  for (const Seat& seat : seats_) {
    if (seat.claim != nullptr) all.push_back(seat.claim);
  }
  return all;
}

}  // namespace horolog::durable::detail
